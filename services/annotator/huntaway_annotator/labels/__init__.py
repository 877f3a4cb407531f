"""People's labels and classes, and the rules for changing them."""
