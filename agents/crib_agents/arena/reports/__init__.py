"""Reports. `document` makes the JSON one, and every other form is drawn from that."""
