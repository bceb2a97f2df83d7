"""What a policy costs on rows it has not seen, and how sure that figure is."""
