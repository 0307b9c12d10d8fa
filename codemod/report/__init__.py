"""Every form of report, each made from the same results."""
