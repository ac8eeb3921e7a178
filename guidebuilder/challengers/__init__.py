"""Machine-learning models measured against the guide's model. They are evidence and never become the guide."""
