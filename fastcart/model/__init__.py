"""What a fit produces, and how it is saved."""
