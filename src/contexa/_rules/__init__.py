"""What sets a rule off, and whether a call does. A hook imports this before a call, so all of it is light."""
