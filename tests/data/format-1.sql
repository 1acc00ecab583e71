BEGIN TRANSACTION;
CREATE TABLE failures (
	"key" VARCHAR(32) NOT NULL, 
	crawl VARCHAR(16) NOT NULL, 
	url TEXT NOT NULL, 
	site VARCHAR(260) NOT NULL, 
	reason TEXT NOT NULL, 
	status INTEGER, 
	referrer TEXT, 
	PRIMARY KEY ("key")
);
INSERT INTO "failures" VALUES('6dadcd5999f193d192f2b76d73195cd6','dfe00a09db83a4f0','http://demo.test/gone','demo.test','HTTP 404 Not Found',404,NULL);
CREATE TABLE identity (
	id VARCHAR(32) NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "identity" VALUES('b3c62d172cd94e60aa17ad4fb76c7f57');
CREATE TABLE links (
	"key" VARCHAR(32) NOT NULL, 
	clicks JSON NOT NULL, 
	forwards JSON NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "links" VALUES('449ef50110db0088cfccfa9cb36173e7','["http://demo.test/guide/birds.html","http://demo.test/guide/tides.html","http://demo.test/guide/visiting.html","http://demo.test/zh/"]','[]');
INSERT INTO "links" VALUES('5621ab2478c00b24a356f797debb7a68','["http://demo.test/","http://demo.test/guide/tides.html","http://demo.test/guide/visiting.html","http://demo.test/zh/"]','[]');
INSERT INTO "links" VALUES('9b7bcd0a917c34a083a18d317f0195f0','["http://demo.test/","http://demo.test/guide/birds.html","http://demo.test/guide/visiting.html","http://demo.test/zh/"]','[]');
INSERT INTO "links" VALUES('9761e44a4301f1a117b0a2d9c6c4c878','["http://demo.test/","http://demo.test/guide/birds.html","http://demo.test/guide/tides.html","http://demo.test/zh/"]','[]');
INSERT INTO "links" VALUES('42c30ed39eadb53ad73b18460a41d709','["http://demo.test/zh/notice.html","http://demo.test/zh/tender.html","http://demo.test/"]','[]');
CREATE TABLE outbox (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	page_key VARCHAR(32) NOT NULL
);
CREATE TABLE pages (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	"key" VARCHAR(32) NOT NULL, 
	url TEXT NOT NULL, 
	site VARCHAR(260) NOT NULL, 
	depth INTEGER NOT NULL, 
	published VARCHAR(32), 
	content_type TEXT NOT NULL, 
	first_seen VARCHAR(32) NOT NULL, 
	changed_at VARCHAR(32) NOT NULL, 
	fetched_at VARCHAR(32) NOT NULL, 
	title TEXT NOT NULL, 
	text TEXT NOT NULL, 
	other_text TEXT NOT NULL, 
	UNIQUE ("key")
);
INSERT INTO "pages" VALUES(1,'449ef50110db0088cfccfa9cb36173e7','http://demo.test/','demo.test',0,NULL,'text/html','2026-12-25T12:37:50+00:00','2026-12-25T12:37:50+00:00','2026-12-25T12:37:50+00:00','Heron Bay Wetland Reserve','Heron Bay Wetland Reserve
Heron Bay is four square kilometres of mudflat, reed bed and salt marsh at the mouth of a slow river. Entry is free, and the gates are open from dawn to dusk.
Read about the birds and the tides, or plan a visit.','Home · Birds · Tides · Visiting · 中文
Heron Bay is made up, for the sitecrawler demo.');
INSERT INTO "pages" VALUES(2,'5621ab2478c00b24a356f797debb7a68','http://demo.test/guide/birds.html','demo.test',1,'2026-03-12','text/html','2026-12-25T12:37:51+00:00','2026-12-25T12:37:51+00:00','2026-12-25T12:37:51+00:00','Migrating birds','Migrating birds
Published 12 March 2026
Forty thousand shorebirds migrate through the bay each spring. They rest for about three weeks, and nearly double their weight on the worms and clams of the mudflat.
The grey heron stays all year. The black-faced spoonbill (黑脸琵鹭) arrives in November and leaves in April.','Home · Birds · Tides · Visiting · 中文
Heron Bay is made up, for the sitecrawler demo.');
INSERT INTO "pages" VALUES(3,'9b7bcd0a917c34a083a18d317f0195f0','http://demo.test/guide/tides.html','demo.test',1,NULL,'text/html','2026-12-25T12:37:51+00:00','2026-12-25T12:37:51+00:00','2026-12-25T12:37:51+00:00','Tides and when to come','Tides and when to come
The bay has two high tides a day. Come two hours before high tide, when the rising water pushes the feeding birds towards the hides.
Never walk out on the mudflat. The tide returns faster than anyone can wade.','Home · Birds · Tides · Visiting · 中文
Heron Bay is made up, for the sitecrawler demo.');
INSERT INTO "pages" VALUES(4,'9761e44a4301f1a117b0a2d9c6c4c878','http://demo.test/guide/visiting.html','demo.test',1,NULL,'text/html','2026-12-25T12:37:51+00:00','2026-12-25T12:37:51+00:00','2026-12-25T12:37:51+00:00','Planning a visit','Planning a visit
Bus 14 stops at the north gate. A level boardwalk of two kilometres joins the three hides, and the visitor centre lends binoculars.
Dogs and drones must stay outside. During the spring migration the east hide is kept for the bird count.','Home · Birds · Tides · Visiting · 中文
Heron Bay is made up, for the sitecrawler demo.');
INSERT INTO "pages" VALUES(5,'42c30ed39eadb53ad73b18460a41d709','http://demo.test/zh/','demo.test',1,NULL,'text/html','2026-12-25T12:37:52+00:00','2026-12-25T12:37:52+00:00','2026-12-25T12:37:52+00:00','鹭湾湿地保护区','鹭湾湿地保护区
鹭湾位于河口，由滩涂、芦苇荡和盐沼组成，面积约四平方公里，全年免费开放。
关于候鸟迁徙期间关闭东观鸟屋的通知
木栈道维修工程招标公告','首页 · 通知 · 招标 · English
鹭湾是虚构的地方，仅供 sitecrawler 演示。');
CREATE TABLE runs (
	id INTEGER NOT NULL, 
	crawl VARCHAR(16) NOT NULL, 
	start TEXT NOT NULL, 
	max_depth INTEGER NOT NULL, 
	started_at VARCHAR(32) NOT NULL, 
	ended_at VARCHAR(32), 
	ending TEXT, 
	exit_status INTEGER, 
	stored INTEGER, 
	failed INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES(1,'dfe00a09db83a4f0','http://demo.test/ http://demo.test/gone',16,'2026-12-25T12:37:50+00:00','2026-12-25T12:37:52+00:00','stopped at max_pages',0,5,1);
CREATE TABLE tasks (
	id INTEGER NOT NULL, 
	crawl VARCHAR(16) NOT NULL, 
	"key" VARCHAR(32) NOT NULL, 
	url TEXT NOT NULL, 
	host VARCHAR(260) NOT NULL, 
	depth INTEGER NOT NULL, 
	referrer TEXT, 
	via JSON NOT NULL, 
	state VARCHAR(8) NOT NULL, 
	outcome VARCHAR(16), 
	PRIMARY KEY (id)
);
INSERT INTO "tasks" VALUES(1,'dfe00a09db83a4f0','449ef50110db0088cfccfa9cb36173e7','http://demo.test/','demo.test',0,NULL,'[]','done','page');
INSERT INTO "tasks" VALUES(2,'dfe00a09db83a4f0','6dadcd5999f193d192f2b76d73195cd6','http://demo.test/gone','demo.test',0,NULL,'[]','done','failed');
INSERT INTO "tasks" VALUES(3,'dfe00a09db83a4f0','5621ab2478c00b24a356f797debb7a68','http://demo.test/guide/birds.html','demo.test',1,'http://demo.test/','[]','done','page');
INSERT INTO "tasks" VALUES(4,'dfe00a09db83a4f0','9b7bcd0a917c34a083a18d317f0195f0','http://demo.test/guide/tides.html','demo.test',1,'http://demo.test/','[]','done','page');
INSERT INTO "tasks" VALUES(5,'dfe00a09db83a4f0','9761e44a4301f1a117b0a2d9c6c4c878','http://demo.test/guide/visiting.html','demo.test',1,'http://demo.test/','[]','done','page');
INSERT INTO "tasks" VALUES(6,'dfe00a09db83a4f0','42c30ed39eadb53ad73b18460a41d709','http://demo.test/zh/','demo.test',1,'http://demo.test/','[]','done','page');
INSERT INTO "tasks" VALUES(7,'dfe00a09db83a4f0','5787a2fde93833dd0f1b906ae909575a','http://demo.test/zh/notice.html','demo.test',2,'http://demo.test/zh/','[]','queued',NULL);
INSERT INTO "tasks" VALUES(8,'dfe00a09db83a4f0','57dc0edf0cf93f116bfa0ea9f49f0fe6','http://demo.test/zh/tender.html','demo.test',2,'http://demo.test/zh/','[]','queued',NULL);
CREATE INDEX pages_by_site ON pages (site, fetched_at);
CREATE INDEX tasks_to_claim ON tasks (crawl, state, host, depth);
CREATE UNIQUE INDEX tasks_by_url ON tasks (crawl, "key");
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('pages',5);
INSERT INTO "sqlite_sequence" VALUES('outbox',5);
COMMIT;
PRAGMA user_version = 1;
