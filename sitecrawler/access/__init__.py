"""The decisions on getting through to a site: when to back off, which proxy to take, and what is a block page."""
