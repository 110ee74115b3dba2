"""What looking through a collection needs beyond searching it: lists, a map and full pixels."""
