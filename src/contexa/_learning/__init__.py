"""What memory learns from its sessions: lessons for agents, and rules to suggest to the user. All of it is derived."""
