# A site config for the generic spider. Try it against `sitecrawler demo`:
#   scrapy crawl generic -a config=site.yaml
# Every key is also an argument (docs/reference/commands.md), and an argument wins.
start: http://127.0.0.1:8765/
depth: 3
content: main  # a CSS selector; quote one that starts with #
deny:
  - '/guide/visiting'
