"""Pictures, the animation and the HTML page."""
