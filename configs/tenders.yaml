# yaml-language-server: $schema=list.schema.json
# A JSON API that pages by offset. It runs against `sitecrawler demo`.
name: Tenders
pages:  # with no "start", this builds page 1 too
  url: 'http://127.0.0.1:8765/api/tenders?offset={offset}&limit={size}'
  size: 4
  total_items: json:total
items: json:rows
fields:
  id: json:id
  url: {template: '/tenders/{id}'}
  title: json:name
  published: json:posted  # milliseconds since 1970
  budget: json:budget  # any other name lands in the record's "fields"
timezone: Asia/Shanghai
