"""The compiled parts of the search. Every kernel starts from a view, so none can read a hidden card."""
