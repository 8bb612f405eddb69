"""G, generalisation: keeps the facts, and lays them out as each network's key-value slots."""
