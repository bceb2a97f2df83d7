"""The shapes of rule. Each can give its best within linear limits, and says what is particular to it."""
