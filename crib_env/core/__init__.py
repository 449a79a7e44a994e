"""The compiled core. Internal: nothing here checks its input, and names may change in any release."""
