"""Two scores and three cuts, solved exactly."""
