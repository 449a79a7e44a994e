"""The table in a browser: a small FastAPI server, and a page that only draws what it is sent."""
