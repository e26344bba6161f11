"""From what a case asks for to what the resolver is told."""
