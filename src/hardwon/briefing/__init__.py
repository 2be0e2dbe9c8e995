"""What an agent reads before a task, and the account of it afterwards."""
