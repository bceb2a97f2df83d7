"""The best policy within limits on its rates."""
