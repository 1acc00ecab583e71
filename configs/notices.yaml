# yaml-language-server: $schema=list.schema.json
# A notice board in GBK whose pager is written by script, as on TRS sites. With `sitecrawler demo` running:
#   sitecrawler preview notices.yaml
#   sitecrawler collect notices.yaml
name: 通知公告
start: http://127.0.0.1:8765/tzgg/index.html
pages:
  url: 'index_{page0}.html'  # page 2 is index_1.html
  total: 're:createPageHTML\((\d+)'
items: ul.list li  # each row's link and full title are found by themselves
fields:
  published: span
detail:
  content: .TRS_Editor
  fields:
    source: 're:来源：([^<]+)'
  files: true  # save the attachments
