<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>{{ id }}</id>
  <title>{{ subjects | join(' · ') or _('search.newest') }}</title>
  <updated>{{ updated }}</updated>
  <generator>sitecrawler</generator>
  <link rel="self" href="{{ link_with(limit=request.args.get('limit')) }}"/>
  <link rel="alternate" type="text/html" href="{{ link_with('', sort='newest') }}"/>
  {% for hit, page in entries %}
  <entry>
    <id>{{ page.url }}</id>
    <title>{{ page.title or page.url }}</title>
    <link href="{{ page.url | web_url }}"/>
    <author><name>{{ page.site }}</name></author>
    <published>{{ atom_time(page.published) or page.first_seen }}</published>
    <updated>{{ page.changed_at }}</updated>
    {% if page.list %}
    <category term="{{ page.list }}"/>
    {% endif %}
    <summary>{{ hit.snippet | string }}</summary>
    <content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">
      {% for line in (page.text_below_title | truncate(10000, true, '…')).split('\n') if line.strip() %}
      <p>{{ line }}</p>
      {% endfor %}
    </div></content>
  </entry>
  {% endfor %}
</feed>
