"""Pretrained networks: fetching, converting and exporting them."""
