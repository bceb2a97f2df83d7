"""From a user's table and options to checked rows and costs. Nothing above checks them again."""
