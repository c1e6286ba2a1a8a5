"""What the commands leave for the user: reports, and files that are replaced in one step."""
