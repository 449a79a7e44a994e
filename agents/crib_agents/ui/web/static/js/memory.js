// What the browser remembers: the player's options, and how far this tab has watched the game.

function stored(storage, key) {
  // A browser may refuse storage altogether; the table then simply forgets.
  const attempt = (action) => {
    try {
      return action(window[storage]);
    } catch {
      return null;
    }
  };
  return {
    read: () => attempt((store) => JSON.parse(store.getItem(key))) ?? {},
    write: (value) => attempt((store) => store.setItem(key, JSON.stringify(value))),
  };
}

const savedOptions = stored("localStorage", "crib-options-1");

export const options = { pace: 1, countOwn: false, ...savedOptions.read() };
export const saveOptions = () => savedOptions.write(options);
export const bookmark = stored("sessionStorage", "crib-bookmark-1");

export const wait = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds * options.pace));

const still = matchMedia("(prefers-reduced-motion: reduce)");

/** How long a movement should take. */
export const motion = (milliseconds) => (still.matches ? 0 : milliseconds * Math.min(options.pace, 1));
