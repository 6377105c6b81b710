"""R expressions: parsing, deparsing, the Call line, and the checks of arguments."""
