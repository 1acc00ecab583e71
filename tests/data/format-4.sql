BEGIN TRANSACTION;
CREATE TABLE announcements (
	row_id INTEGER NOT NULL, 
	"key" VARCHAR(32) NOT NULL, 
	state VARCHAR(8) NOT NULL, 
	setbacks INTEGER NOT NULL, 
	PRIMARY KEY (row_id)
);
CREATE TABLE baselines (
	list_id INTEGER NOT NULL, 
	recipe VARCHAR(16) NOT NULL, 
	PRIMARY KEY (list_id)
);
CREATE TABLE failures (
	"key" VARCHAR(32) NOT NULL, 
	crawl VARCHAR(16) NOT NULL, 
	url TEXT NOT NULL, 
	site VARCHAR(260) NOT NULL, 
	reason TEXT NOT NULL, 
	status INTEGER, 
	is_transient BOOLEAN NOT NULL, 
	referrer TEXT, 
	PRIMARY KEY ("key")
);
INSERT INTO "failures" VALUES('6dadcd5999f193d192f2b76d73195cd6','60db776788f89f0a','http://demo.test/gone','demo.test','HTTP 404 Not Found',404,0,NULL);
CREATE TABLE images (
	id INTEGER NOT NULL, 
	"key" VARCHAR(32) NOT NULL, 
	url TEXT NOT NULL, 
	site VARCHAR(260) NOT NULL, 
	sha256 VARCHAR(64) NOT NULL, 
	format VARCHAR(8) NOT NULL, 
	width INTEGER, 
	height INTEGER, 
	picture_id INTEGER, 
	fetched_at VARCHAR(32) NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE ("key")
);
CREATE TABLE index_stamps (
	stamp VARCHAR(32) NOT NULL, 
	PRIMARY KEY (stamp)
);
INSERT INTO "index_stamps" VALUES('88bb8ca42e4398b60a7cd6eb515fa219');
CREATE TABLE leftovers (
	subject TEXT NOT NULL, 
	path TEXT
);
CREATE TABLE list_rows (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	list_id INTEGER NOT NULL, 
	"key" VARCHAR(32) NOT NULL, 
	url TEXT NOT NULL, 
	site VARCHAR(260) NOT NULL, 
	title TEXT NOT NULL, 
	published VARCHAR(32), 
	fields TEXT NOT NULL, 
	referrer TEXT NOT NULL, 
	state VARCHAR(16) NOT NULL, 
	attempts INTEGER NOT NULL, 
	reason TEXT, 
	due_at VARCHAR(32), 
	kept VARCHAR(64) NOT NULL, 
	path TEXT, 
	first_seen VARCHAR(32) NOT NULL, 
	stored_at VARCHAR(32)
);
INSERT INTO "list_rows" VALUES(1,1,'e4567ba8896389611037a693f5bde070','http://news.test/linked/item/7.html','news.test','关于第7号事项的通知','2020-01-08','{}','http://news.test/linked/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-26T07:39:54+00:00','2026-12-26T07:39:55+00:00');
INSERT INTO "list_rows" VALUES(2,1,'6cbf60bfc916ca655b249e6474abc6a2','http://news.test/linked/item/6.html','news.test','关于第6号事项的通知','2020-01-07','{}','http://news.test/linked/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-26T07:39:54+00:00','2026-12-26T07:39:55+00:00');
INSERT INTO "list_rows" VALUES(3,1,'d0c55814532b87a6edc415b85e53a339','http://news.test/linked/item/5.html','news.test','关于第5号事项的通知','2020-01-06','{}','http://news.test/linked/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-26T07:39:54+00:00','2026-12-26T07:39:55+00:00');
INSERT INTO "list_rows" VALUES(4,1,'5b1a7f0db8f9639f98b5bf886c209241','http://news.test/linked/item/4.html','news.test','关于第4号事项的通知','2020-01-05','{}','http://news.test/linked/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-26T07:39:54+00:00','2026-12-26T07:39:55+00:00');
INSERT INTO "list_rows" VALUES(5,1,'58946f0bc359cb3c17da62c742e10c5b','http://news.test/linked/item/3.html','news.test','关于第3号事项的通知','2020-01-04','{}','http://news.test/linked/','pending',0,NULL,'','',NULL,'2026-12-26T07:39:54+00:00',NULL);
CREATE TABLE lists (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	crawl VARCHAR(16) NOT NULL, 
	name TEXT NOT NULL, 
	site VARCHAR(260) NOT NULL, 
	recipe VARCHAR(16) NOT NULL, 
	whole_through INTEGER NOT NULL, 
	checked_through INTEGER NOT NULL, 
	unchecked_since VARCHAR(32), 
	unsure_since VARCHAR(32), 
	is_oldest_first BOOLEAN NOT NULL, 
	last_run_at VARCHAR(32) NOT NULL, 
	last_success_at VARCHAR(32), 
	problem TEXT, 
	UNIQUE (crawl)
);
INSERT INTO "lists" VALUES(1,'025aaedb00ee443b','news','news.test','d383027c1775c493',0,0,NULL,NULL,0,'2026-12-26T07:39:53+00:00','2026-12-26T07:39:55+00:00',NULL);
CREATE TABLE loose_files (
	path TEXT NOT NULL
);
CREATE TABLE outbox (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	page_id INTEGER NOT NULL
);
CREATE TABLE outlinks (
	"key" VARCHAR(32) NOT NULL, 
	site VARCHAR(260) NOT NULL, 
	clicks TEXT NOT NULL, 
	forwards TEXT NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "outlinks" VALUES('2a06a76032d8ebfc5da6d3302a17805e','demo.test','["http://demo.test/guide/birds.html","http://demo.test/guide/tides.html","http://demo.test/guide/visiting.html","http://demo.test/zh/"]','[]');
INSERT INTO "outlinks" VALUES('1d5c0f3101280f4f09d4cbc5eaf0c4a5','demo.test','["http://demo.test/","http://demo.test/guide/tides.html","http://demo.test/guide/visiting.html","http://demo.test/zh/"]','[]');
INSERT INTO "outlinks" VALUES('7465e7f4a04f32aa80c5a37505b41d09','demo.test','["http://demo.test/","http://demo.test/guide/birds.html","http://demo.test/guide/visiting.html","http://demo.test/zh/"]','[]');
INSERT INTO "outlinks" VALUES('e801743ceb5d8b7505d0d82da05be6d5','demo.test','["http://demo.test/","http://demo.test/guide/birds.html","http://demo.test/guide/tides.html","http://demo.test/zh/"]','[]');
INSERT INTO "outlinks" VALUES('1ea202c94ef5562afd15805703978944','demo.test','["http://demo.test/zh/notice.html","http://demo.test/zh/tender.html","http://demo.test/"]','[]');
CREATE TABLE page_families (
	"key" VARCHAR(32) NOT NULL, 
	family VARCHAR(32) NOT NULL, 
	canonical TEXT, 
	PRIMARY KEY ("key")
);
INSERT INTO "page_families" VALUES('449ef50110db0088cfccfa9cb36173e7','fab6f2348de0bc6b47f7e2ca4477aea3',NULL);
INSERT INTO "page_families" VALUES('5621ab2478c00b24a356f797debb7a68','4e9967a40c4b9ef1616d1113e66e82fe',NULL);
INSERT INTO "page_families" VALUES('9b7bcd0a917c34a083a18d317f0195f0','d5c3b09f775bd5e4ebaa6164f9b72b32',NULL);
INSERT INTO "page_families" VALUES('9761e44a4301f1a117b0a2d9c6c4c878','ef77a832063886739e4698cd482632ed',NULL);
INSERT INTO "page_families" VALUES('42c30ed39eadb53ad73b18460a41d709','df6036822e007a3b006997b590e49d0c',NULL);
INSERT INTO "page_families" VALUES('5b1a7f0db8f9639f98b5bf886c209241','de2d348eb7834dd5721b8cd1b62bdaa3',NULL);
INSERT INTO "page_families" VALUES('d0c55814532b87a6edc415b85e53a339','8a4988cabb484f6b604f72faab0ecd74',NULL);
INSERT INTO "page_families" VALUES('6cbf60bfc916ca655b249e6474abc6a2','3924f650ec31e62dd7da56b7a6ee5804',NULL);
INSERT INTO "page_families" VALUES('e4567ba8896389611037a693f5bde070','1b5ecfdefe9b7d0ae5f6a4e670165b4f',NULL);
CREATE TABLE page_images (
	page_key VARCHAR(32) NOT NULL, 
	image_key VARCHAR(32) NOT NULL, 
	picked_by TEXT NOT NULL
);
CREATE TABLE pages (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	"key" VARCHAR(32) NOT NULL, 
	url TEXT NOT NULL, 
	site VARCHAR(260) NOT NULL, 
	depth INTEGER NOT NULL, 
	published VARCHAR(32), 
	content_type TEXT NOT NULL, 
	list TEXT, 
	fields TEXT NOT NULL, 
	files TEXT NOT NULL, 
	duplicate_of TEXT, 
	first_seen VARCHAR(32) NOT NULL, 
	changed_at VARCHAR(32) NOT NULL, 
	fetched_at VARCHAR(32) NOT NULL, 
	title TEXT NOT NULL, 
	text TEXT NOT NULL, 
	other_text TEXT NOT NULL, 
	UNIQUE ("key")
);
INSERT INTO "pages" VALUES(1,'449ef50110db0088cfccfa9cb36173e7','http://demo.test/','demo.test',0,NULL,'text/html',NULL,'{}','[]',NULL,'2026-12-26T07:39:38+00:00','2026-12-26T07:39:38+00:00','2026-12-26T07:39:38+00:00','Heron Bay Wetland Reserve','Heron Bay Wetland Reserve
Heron Bay is four square kilometres of mudflat, reed bed and salt marsh at the mouth of a slow river. Entry is free, and the gates are open from dawn to dusk.
Read about the birds and the tides, or plan a visit.','Home · Birds · Tides · Visiting · 中文
Heron Bay is made up, for the sitecrawler demo.');
INSERT INTO "pages" VALUES(2,'5621ab2478c00b24a356f797debb7a68','http://demo.test/guide/birds.html','demo.test',1,'2026-03-12','text/html',NULL,'{}','[]',NULL,'2026-12-26T07:39:39+00:00','2026-12-26T07:39:39+00:00','2026-12-26T07:39:39+00:00','Migrating birds','Migrating birds
Published 12 March 2026
Forty thousand shorebirds migrate through the bay each spring. They rest for about three weeks, and nearly double their weight on the worms and clams of the mudflat.
The grey heron stays all year. The black-faced spoonbill (黑脸琵鹭) arrives in November and leaves in April.','Home · Birds · Tides · Visiting · 中文
Heron Bay is made up, for the sitecrawler demo.');
INSERT INTO "pages" VALUES(3,'9b7bcd0a917c34a083a18d317f0195f0','http://demo.test/guide/tides.html','demo.test',1,NULL,'text/html',NULL,'{}','[]',NULL,'2026-12-26T07:39:39+00:00','2026-12-26T07:39:39+00:00','2026-12-26T07:39:39+00:00','Tides and when to come','Tides and when to come
The bay has two high tides a day. Come two hours before high tide, when the rising water pushes the feeding birds towards the hides.
Never walk out on the mudflat. The tide returns faster than anyone can wade.','Home · Birds · Tides · Visiting · 中文
Heron Bay is made up, for the sitecrawler demo.');
INSERT INTO "pages" VALUES(4,'9761e44a4301f1a117b0a2d9c6c4c878','http://demo.test/guide/visiting.html','demo.test',1,NULL,'text/html',NULL,'{}','[]',NULL,'2026-12-26T07:39:39+00:00','2026-12-26T07:39:39+00:00','2026-12-26T07:39:39+00:00','Planning a visit','Planning a visit
Bus 14 stops at the north gate. A level boardwalk of two kilometres joins the three hides, and the visitor centre lends binoculars.
Dogs and drones must stay outside. During the spring migration the east hide is kept for the bird count.','Home · Birds · Tides · Visiting · 中文
Heron Bay is made up, for the sitecrawler demo.');
INSERT INTO "pages" VALUES(5,'42c30ed39eadb53ad73b18460a41d709','http://demo.test/zh/','demo.test',1,NULL,'text/html',NULL,'{}','[]',NULL,'2026-12-26T07:39:39+00:00','2026-12-26T07:39:39+00:00','2026-12-26T07:39:39+00:00','鹭湾湿地保护区','鹭湾湿地保护区
鹭湾位于河口，由滩涂、芦苇荡和盐沼组成，面积约四平方公里，全年免费开放。
关于候鸟迁徙期间关闭东观鸟屋的通知
木栈道维修工程招标公告','首页 · 通知 · 招标 · English
鹭湾是虚构的地方，仅供 sitecrawler 演示。');
INSERT INTO "pages" VALUES(6,'5b1a7f0db8f9639f98b5bf886c209241','http://news.test/linked/item/4.html','news.test',1,'2020-01-05','text/html','news','{}','[]',NULL,'2026-12-26T07:39:55+00:00','2026-12-26T07:39:55+00:00','2026-12-26T07:39:55+00:00','关于第4号事项的通知','关于第4号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word4x','');
INSERT INTO "pages" VALUES(7,'d0c55814532b87a6edc415b85e53a339','http://news.test/linked/item/5.html','news.test',1,'2020-01-06','text/html','news','{}','[]',NULL,'2026-12-26T07:39:55+00:00','2026-12-26T07:39:55+00:00','2026-12-26T07:39:55+00:00','关于第5号事项的通知','关于第5号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word5x','');
INSERT INTO "pages" VALUES(8,'6cbf60bfc916ca655b249e6474abc6a2','http://news.test/linked/item/6.html','news.test',1,'2020-01-07','text/html','news','{}','[]',NULL,'2026-12-26T07:39:55+00:00','2026-12-26T07:39:55+00:00','2026-12-26T07:39:55+00:00','关于第6号事项的通知','关于第6号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word6x','');
INSERT INTO "pages" VALUES(9,'e4567ba8896389611037a693f5bde070','http://news.test/linked/item/7.html','news.test',1,'2020-01-08','text/html','news','{}','[]',NULL,'2026-12-26T07:39:55+00:00','2026-12-26T07:39:55+00:00','2026-12-26T07:39:55+00:00','关于第7号事项的通知','关于第7号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word7x','');
CREATE TABLE picture_heads (
	id INTEGER NOT NULL, 
	head BLOB NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE pictures (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	sha256 VARCHAR(64) NOT NULL, 
	path TEXT NOT NULL, 
	format VARCHAR(8) NOT NULL, 
	width INTEGER, 
	height INTEGER, 
	size INTEGER NOT NULL, 
	is_lossy BOOLEAN NOT NULL, 
	has_palette BOOLEAN NOT NULL, 
	has_transparency BOOLEAN NOT NULL, 
	fingerprint BLOB, 
	UNIQUE (sha256)
);
CREATE TABLE robots_files (
	"key" VARCHAR(32) NOT NULL, 
	body BLOB NOT NULL, 
	fetched_at VARCHAR(32) NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "robots_files" VALUES('ebd43b7614efa594d5d81bb31f803548',X'3C68746D6C3E3C7469746C653EE9809AE79FA53C2F7469746C653E3C626F64793E3C756C20636C6173733D226E6176223E3C6C693E3C6120687265663D222F223EE9A696E9A1B53C2F613E3C2F6C693E3C6C693E3C6120687265663D222F61626F75742E68746D6C223EE5ADA6E6A0A1E6A682E586B53C2F613E3C2F6C693E3C2F756C3E3C756C20636C6173733D226C697374223E3C6C693E3C6120687265663D222F6C696E6B65642F6974656D2F372E68746D6C223EE585B3E4BA8EE7ACAC37E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F613E203C7370616E20636C6173733D2264617465223E323032302D30312D30383C2F7370616E3E3C2F6C693E3C6C693E3C6120687265663D222F6C696E6B65642F6974656D2F362E68746D6C223EE585B3E4BA8EE7ACAC36E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F613E203C7370616E20636C6173733D2264617465223E323032302D30312D30373C2F7370616E3E3C2F6C693E3C6C693E3C6120687265663D222F6C696E6B65642F6974656D2F352E68746D6C223EE585B3E4BA8EE7ACAC35E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F613E203C7370616E20636C6173733D2264617465223E323032302D30312D30363C2F7370616E3E3C2F6C693E3C6C693E3C6120687265663D222F6C696E6B65642F6974656D2F342E68746D6C223EE585B3E4BA8EE7ACAC34E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F613E203C7370616E20636C6173733D2264617465223E323032302D30312D30353C2F7370616E3E3C2F6C693E3C6C693E3C6120687265663D222F6C696E6B65642F6974656D2F332E68746D6C223EE585B3E4BA8EE7ACAC33E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F613E203C7370616E20636C6173733D2264617465223E323032302D30312D30343C2F7370616E3E3C2F6C693E3C2F756C3E3C64697620636C6173733D227061676572223E3C6120636C6173733D226E6578742220687265663D223F706167653D32223EE4B88BE4B880E9A1B53C2F613E3C2F6469763E3C2F68746D6C3E','2026-12-26T07:39:53+00:00');
CREATE TABLE runs (
	id INTEGER NOT NULL, 
	crawl VARCHAR(16) NOT NULL, 
	start TEXT NOT NULL, 
	max_depth INTEGER NOT NULL, 
	started_at VARCHAR(32) NOT NULL, 
	got_cookies BOOLEAN NOT NULL, 
	ended_at VARCHAR(32), 
	ending VARCHAR(16), 
	exit_status INTEGER, 
	stored INTEGER, 
	failed INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES(1,'60db776788f89f0a','http://demo.test/ http://demo.test/gone',16,'2026-12-26T07:39:34+00:00',0,'2026-12-26T07:39:40+00:00','max_pages',0,5,1);
CREATE TABLE sitecrawler_store (
	identity VARCHAR(32) NOT NULL, 
	format INTEGER NOT NULL, 
	PRIMARY KEY (identity)
);
INSERT INTO "sitecrawler_store" VALUES('7d743708f33edd654b2a89cf0e628e6b',4);
CREATE TABLE tasks (
	id INTEGER NOT NULL, 
	crawl VARCHAR(16) NOT NULL, 
	"key" VARCHAR(32) NOT NULL, 
	url TEXT NOT NULL, 
	host VARCHAR(260) NOT NULL, 
	depth INTEGER NOT NULL, 
	referrer TEXT, 
	via TEXT NOT NULL, 
	state VARCHAR(8) NOT NULL, 
	outcome VARCHAR(16), 
	PRIMARY KEY (id)
);
INSERT INTO "tasks" VALUES(1,'60db776788f89f0a','449ef50110db0088cfccfa9cb36173e7','http://demo.test/','demo.test',0,NULL,'[]','done','page');
INSERT INTO "tasks" VALUES(2,'60db776788f89f0a','6dadcd5999f193d192f2b76d73195cd6','http://demo.test/gone','demo.test',0,NULL,'[]','done','failed');
INSERT INTO "tasks" VALUES(3,'60db776788f89f0a','5621ab2478c00b24a356f797debb7a68','http://demo.test/guide/birds.html','demo.test',1,'http://demo.test/','[]','done','page');
INSERT INTO "tasks" VALUES(4,'60db776788f89f0a','9b7bcd0a917c34a083a18d317f0195f0','http://demo.test/guide/tides.html','demo.test',1,'http://demo.test/','[]','done','page');
INSERT INTO "tasks" VALUES(5,'60db776788f89f0a','9761e44a4301f1a117b0a2d9c6c4c878','http://demo.test/guide/visiting.html','demo.test',1,'http://demo.test/','[]','done','page');
INSERT INTO "tasks" VALUES(6,'60db776788f89f0a','42c30ed39eadb53ad73b18460a41d709','http://demo.test/zh/','demo.test',1,'http://demo.test/','[]','done','page');
INSERT INTO "tasks" VALUES(7,'60db776788f89f0a','5787a2fde93833dd0f1b906ae909575a','http://demo.test/zh/notice.html','demo.test',2,'http://demo.test/zh/','[]','queued',NULL);
INSERT INTO "tasks" VALUES(8,'60db776788f89f0a','57dc0edf0cf93f116bfa0ea9f49f0fe6','http://demo.test/zh/tender.html','demo.test',2,'http://demo.test/zh/','[]','queued',NULL);
CREATE TABLE unsorted_families (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	family VARCHAR(32) NOT NULL
);
CREATE TABLE versions (
	"key" VARCHAR(32) NOT NULL, 
	links_key VARCHAR(32) NOT NULL, 
	recipe VARCHAR(16) NOT NULL, 
	etag TEXT NOT NULL, 
	last_modified TEXT, 
	lastmod TEXT, 
	read_at VARCHAR(32) NOT NULL, 
	images TEXT NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "versions" VALUES('449ef50110db0088cfccfa9cb36173e7','2a06a76032d8ebfc5da6d3302a17805e','2f6027d6a2646227','',NULL,NULL,'2026-12-26T07:39:38+00:00','[]');
INSERT INTO "versions" VALUES('5621ab2478c00b24a356f797debb7a68','1d5c0f3101280f4f09d4cbc5eaf0c4a5','2f6027d6a2646227','',NULL,NULL,'2026-12-26T07:39:39+00:00','[]');
INSERT INTO "versions" VALUES('9b7bcd0a917c34a083a18d317f0195f0','7465e7f4a04f32aa80c5a37505b41d09','2f6027d6a2646227','',NULL,NULL,'2026-12-26T07:39:39+00:00','[]');
INSERT INTO "versions" VALUES('9761e44a4301f1a117b0a2d9c6c4c878','e801743ceb5d8b7505d0d82da05be6d5','2f6027d6a2646227','',NULL,NULL,'2026-12-26T07:39:39+00:00','[]');
INSERT INTO "versions" VALUES('42c30ed39eadb53ad73b18460a41d709','1ea202c94ef5562afd15805703978944','2f6027d6a2646227','',NULL,NULL,'2026-12-26T07:39:39+00:00','[]');
CREATE INDEX pages_by_site ON pages (site, fetched_at);
CREATE INDEX failures_by_referrer ON failures (referrer);
CREATE UNIQUE INDEX tasks_by_url ON tasks (crawl, "key");
CREATE INDEX tasks_to_claim ON tasks (crawl, state, host, depth);
CREATE INDEX list_rows_due ON list_rows (list_id, due_at);
CREATE UNIQUE INDEX list_rows_by_url ON list_rows ("key", list_id);
CREATE INDEX ix_announcements_key ON announcements ("key");
CREATE INDEX ix_announcements_state ON announcements (state);
CREATE INDEX ix_pictures_size ON pictures (size);
CREATE INDEX ix_images_sha256 ON images (sha256);
CREATE INDEX ix_images_picture_id ON images (picture_id);
CREATE INDEX ix_page_images_image_key ON page_images (image_key);
CREATE INDEX ix_page_images_page_key ON page_images (page_key);
CREATE INDEX ix_page_families_family ON page_families (family);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('pages',9);
INSERT INTO "sqlite_sequence" VALUES('unsorted_families',9);
INSERT INTO "sqlite_sequence" VALUES('outbox',9);
INSERT INTO "sqlite_sequence" VALUES('lists',1);
INSERT INTO "sqlite_sequence" VALUES('list_rows',5);
COMMIT;
PRAGMA user_version = 4;
