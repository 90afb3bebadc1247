"""From pandas objects of any dtype to plain arrays. Later stages know nothing of dtypes."""
