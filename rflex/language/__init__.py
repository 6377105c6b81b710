"""R expressions: parsing, deparsing, the caller's variables and the Call line."""
