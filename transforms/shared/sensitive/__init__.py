"""Results that become sensitive, because a function keeps what the provider dropped."""
