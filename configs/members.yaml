# yaml-language-server: $schema=list.schema.json
# A list behind a login, with a "next" link. It runs against `sitecrawler demo`.
name: Minutes
start: http://127.0.0.1:8765/members/
login:
  url: http://127.0.0.1:8765/members/login  # the form's hidden fields are sent too
  form:
    user: heron
    password: mudflats  # for a real site write '${SITE_PASSWORD}', and set that variable
  ok: Logged in as
pages:
  next: a[rel=next]@href
items: ol li
detail:
  content: article
