"""What members, tokens and AI agents can do. Pages, the API and the admin all call these functions."""
