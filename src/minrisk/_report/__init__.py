"""What people read: the terminal summary, the charts and the page."""
