"""The explanation of every cause, by topic. Only a report with findings, --assume and `explain` import these."""
