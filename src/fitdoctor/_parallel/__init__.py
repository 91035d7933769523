"""Internal. Runs jobs on this machine's cores or on a cluster, within a budget and with a cache."""
