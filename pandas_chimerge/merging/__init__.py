"""From an array of class counts to the rows at which intervals start. No pandas here."""
