"""The page: HTML, CSS and JavaScript, with no build step."""
