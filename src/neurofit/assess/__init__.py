"""What needs several fits, or a fitted model: testing, choosing and explaining."""
