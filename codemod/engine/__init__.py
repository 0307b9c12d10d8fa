"""What a rule, a check and a pass are, and the planner that runs them."""
