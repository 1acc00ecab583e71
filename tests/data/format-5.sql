BEGIN TRANSACTION;
CREATE TABLE alerts (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name VARCHAR(100) NOT NULL, 
	"query" TEXT NOT NULL, 
	lists TEXT NOT NULL, 
	sites TEXT NOT NULL, 
	kinds TEXT NOT NULL, 
	receivers TEXT NOT NULL, 
	language VARCHAR(8) NOT NULL, 
	digest VARCHAR(5), 
	time_zone TEXT, 
	last_event_id INTEGER NOT NULL, 
	after_run_id INTEGER NOT NULL, 
	next_digest_at VARCHAR(32), 
	UNIQUE (name)
);
INSERT INTO "alerts" VALUES(1,'large','budget:>=100万','[]','[]','["new","changed","withdrawn"]','[{"key":"5510b06b3ad3ca6a1268ce7a6c122a5a","label":"DingTalk robot at http://robot.test","url":"http://robot.test/robot/send?access_token=f00dfeed0123456789abcdef#secret=SEC0a1b+2c3d/4e5f=","is_trusted":true,"allows_private":true}]','zh',NULL,NULL,21,15,NULL);
CREATE TABLE deliveries (
	first_event_id INTEGER NOT NULL, 
	receiver VARCHAR(32) NOT NULL, 
	alert_id INTEGER NOT NULL, 
	event_id INTEGER NOT NULL, 
	state VARCHAR(8) NOT NULL, 
	attempts INTEGER NOT NULL, 
	PRIMARY KEY (first_event_id, receiver, alert_id)
);
INSERT INTO "deliveries" VALUES(6,'55e9ab704062614ea49975ab22149494',0,6,'sent',0);
INSERT INTO "deliveries" VALUES(7,'55e9ab704062614ea49975ab22149494',0,7,'sent',0);
INSERT INTO "deliveries" VALUES(8,'55e9ab704062614ea49975ab22149494',0,8,'due',1);
INSERT INTO "deliveries" VALUES(9,'55e9ab704062614ea49975ab22149494',0,9,'sent',0);
INSERT INTO "deliveries" VALUES(10,'55e9ab704062614ea49975ab22149494',0,10,'due',0);
INSERT INTO "deliveries" VALUES(11,'55e9ab704062614ea49975ab22149494',0,11,'due',0);
INSERT INTO "deliveries" VALUES(19,'5510b06b3ad3ca6a1268ce7a6c122a5a',1,19,'sent',0);
INSERT INTO "deliveries" VALUES(20,'5510b06b3ad3ca6a1268ce7a6c122a5a',1,20,'due',0);
INSERT INTO "deliveries" VALUES(21,'5510b06b3ad3ca6a1268ce7a6c122a5a',1,21,'due',0);
CREATE TABLE events (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	source_id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	kind VARCHAR(16) NOT NULL, 
	at VARCHAR(32) NOT NULL, 
	"key" VARCHAR(32), 
	url TEXT, 
	message TEXT, 
	changes TEXT, 
	diff BLOB, 
	last_version BLOB, 
	is_read BOOLEAN
);
INSERT INTO "events" VALUES(1,2,2,'broken','2027-01-01T04:51:15+00:00',NULL,NULL,'No start page could be had.
http://down.test/: HTTP 404 Not Found',NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(2,4,5,'new','2027-01-01T04:51:22+00:00','7314f118121f1f176706b36fbd15601f','http://news.test/short/item/4.html',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(3,4,5,'new','2027-01-01T04:51:23+00:00','38bd2904a4ff9d45f49ecdcd2be449e0','http://news.test/short/item/5.html',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(4,4,5,'new','2027-01-01T04:51:23+00:00','5e2f83689d7d4c8770bb8f1d781c7644','http://news.test/short/item/6.html',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(5,8,9,'broken','2027-01-01T04:51:31+00:00',NULL,NULL,'Page 2 failed: http://news.test/jobs/?page=2 gave HTTP 403 Forbidden
If the site links past its last page, have the config read its page count, or use pages.url.',NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(6,5,10,'new','2027-01-01T04:51:34+00:00','40e565f05da9d9eeb33516d8d2e750a4','http://news.test/tenders/item/8.html',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(7,5,10,'new','2027-01-01T04:51:34+00:00','6926face1eaaba749bbb4714d111200e','http://news.test/tenders/item/9.html',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(8,5,10,'new','2027-01-01T04:51:34+00:00','63ddfcb5617bfc434abd681b3a3d8bac','http://news.test/tenders/item/10.html',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(9,5,10,'new','2027-01-01T04:51:35+00:00','85a90598eec3562a4fb8606bc7423aa8','http://news.test/tenders/item/11.html',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(10,5,13,'new','2027-01-01T04:51:39+00:00','8cb3f7cb067ae9800c62e708897c6129','http://news.test/tenders/item/12.html',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(11,5,13,'new','2027-01-01T04:51:39+00:00','e69e75c1902410eba33c6bce009b9770','http://news.test/tenders/item/13.html',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(12,6,14,'new','2027-01-01T04:51:39+00:00','e69e75c1902410eba33c6bce009b9770','http://news.test/tenders/item/13.html',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(13,6,14,'new','2027-01-01T04:51:39+00:00','8cb3f7cb067ae9800c62e708897c6129','http://news.test/tenders/item/12.html',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(14,6,14,'new','2027-01-01T04:51:39+00:00','85a90598eec3562a4fb8606bc7423aa8','http://news.test/tenders/item/11.html',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(15,6,14,'new','2027-01-01T04:51:39+00:00','63ddfcb5617bfc434abd681b3a3d8bac','http://news.test/tenders/item/10.html',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(16,6,14,'new','2027-01-01T04:51:39+00:00','6926face1eaaba749bbb4714d111200e','http://news.test/tenders/item/9.html',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(17,6,14,'new','2027-01-01T04:51:39+00:00','40e565f05da9d9eeb33516d8d2e750a4','http://news.test/tenders/item/8.html',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(18,6,14,'broken','2027-01-01T04:51:41+00:00',NULL,NULL,'The list''s detail pages fail, such as http://news.test/tenders/item/14.html: HTTP 500 Internal Server Error',NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(19,9,16,'new','2027-01-01T04:51:44+00:00','94a45668e184512026c85fa43de1a235','http://news.test/bids/item/3.html',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(20,9,17,'changed','2027-01-01T04:51:46+00:00','163af7928e62600c618138298ca026a0','http://news.test/bids/item/1.html',NULL,'{"budget":[1000000,1500000]}',X'28B52FFD208CE5030004074040202D332C33202B40400A20E98787E8B4ADE4BABAEFBC9AE69F90E69F90E5A4A7E5ADA60A2DE9A284E7AE97E98791E9A29DEFBC9A313030E4B887E585830A2B3520E68A95E6A087E688AAE6ADA2E697B6E997B4EFBC9A32303230E5B9B435E69C8834E697A539E697B63330E5888603008010D81321827204',NULL,NULL);
INSERT INTO "events" VALUES(21,9,17,'withdrawn','2027-01-01T04:51:47+00:00','48c6ee18f264607c8e6c1bb095444d47','http://news.test/bids/item/2.html',NULL,NULL,NULL,NULL,NULL);
CREATE TABLE fact_types (
	id INTEGER NOT NULL, 
	source_id INTEGER, 
	name TEXT NOT NULL, 
	type VARCHAR(8) NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "fact_types" VALUES(1,NULL,'kind','text');
INSERT INTO "fact_types" VALUES(2,NULL,'number','text');
INSERT INTO "fact_types" VALUES(3,NULL,'budget','number');
INSERT INTO "fact_types" VALUES(4,NULL,'currency','text');
INSERT INTO "fact_types" VALUES(5,NULL,'deadline','date');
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
INSERT INTO "failures" VALUES('5fbca19037d021a6cde77c9c04225e63','03640fb6bbdeb5c5','http://down.test/','down.test','HTTP 404 Not Found',404,0,NULL);
INSERT INTO "failures" VALUES('bc9b397ca2cbfc93c6d508acb31ebde5','689dfff4df0f000a','http://news.test/jobs/?page=2','news.test','Page 2 failed: http://news.test/jobs/?page=2 gave HTTP 403 Forbidden
If the site links past its last page, have the config read its page count, or use pages.url.',403,1,NULL);
INSERT INTO "failures" VALUES('6a5a995507416187ba048c8b2083c537','34dde41233cdfaa5','http://news.test/tenders/item/14.html','news.test','HTTP 500 Internal Server Error',500,1,'http://news.test/mirror/');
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
	own_sha256 VARCHAR(64), 
	etag TEXT, 
	last_modified TEXT, 
	redirected_to TEXT, 
	old_sha256 VARCHAR(64), 
	stale_since VARCHAR(32), 
	is_removed BOOLEAN, 
	is_placeholder BOOLEAN, 
	is_too_small BOOLEAN, 
	replaced_by VARCHAR(32), 
	PRIMARY KEY (id), 
	UNIQUE ("key")
);
CREATE TABLE index_stamps (
	stamp VARCHAR(32) NOT NULL, 
	PRIMARY KEY (stamp)
);
INSERT INTO "index_stamps" VALUES('d2eeef4fd34ee1670d3b09dcb9fefcc8');
CREATE TABLE leftovers (
	subject TEXT NOT NULL, 
	path TEXT
);
CREATE TABLE list_rows (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	list_id INTEGER NOT NULL, 
	run_id INTEGER DEFAULT '0' NOT NULL, 
	"key" VARCHAR(32) NOT NULL, 
	url TEXT NOT NULL, 
	link TEXT, 
	link_key VARCHAR(32), 
	guid_key VARCHAR(32), 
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
	detail_hash VARCHAR(16), 
	path TEXT, 
	first_seen VARCHAR(32) NOT NULL, 
	stored_at VARCHAR(32), 
	novelty VARCHAR(16) DEFAULT 'backlog' NOT NULL, 
	checked_at VARCHAR(32), 
	missing_since VARCHAR(32), 
	recheck_state TEXT
);
INSERT INTO "list_rows" VALUES(1,3,3,'8829d0c1e4eb1c0aa1f628254be1a1d1','http://news.test/news/item/7.html',NULL,NULL,NULL,'news.test','关于第7号事项的通知','2020-01-08','{}','http://news.test/news/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:17+00:00','2027-01-01T04:51:17+00:00','backlog','2027-01-01T04:51:17+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(2,3,3,'0abf7642fce21e55d60c1bf29240a806','http://news.test/news/item/6.html',NULL,NULL,NULL,'news.test','关于第6号事项的通知','2020-01-07','{}','http://news.test/news/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:17+00:00','2027-01-01T04:51:17+00:00','backlog','2027-01-01T04:51:17+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(3,3,3,'19910d67156b7907f050aa7cc1b323b6','http://news.test/news/item/5.html',NULL,NULL,NULL,'news.test','关于第5号事项的通知','2020-01-06','{}','http://news.test/news/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:17+00:00','2027-01-01T04:51:17+00:00','backlog','2027-01-01T04:51:17+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(4,3,3,'cef7f2085859e0ea6800c812852f354f','http://news.test/news/item/4.html',NULL,NULL,NULL,'news.test','关于第4号事项的通知','2020-01-05','{}','http://news.test/news/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:17+00:00','2027-01-01T04:51:17+00:00','backlog','2027-01-01T04:51:17+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(5,3,3,'ddf3a1d898fb7e757c7a038b5079852d','http://news.test/news/item/3.html',NULL,NULL,NULL,'news.test','关于第3号事项的通知','2020-01-04','{}','http://news.test/news/','pending',0,NULL,'','',NULL,NULL,'2027-01-01T04:51:17+00:00',NULL,'backlog',NULL,NULL,'{"row_fields_hash":"4e3556663b6f12c5"}');
INSERT INTO "list_rows" VALUES(6,4,4,'ed869492d4572c8871572e48cc519623','http://news.test/short/item/3.html',NULL,NULL,NULL,'news.test','关于第3号事项的通知','2020-01-04','{}','http://news.test/short/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:19+00:00','2027-01-01T04:51:20+00:00','backlog','2027-01-01T04:51:20+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(7,4,4,'3dbfb98095105e58de15886758afb9b0','http://news.test/short/item/2.html',NULL,NULL,NULL,'news.test','关于第2号事项的通知','2020-01-03','{}','http://news.test/short/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:19+00:00','2027-01-01T04:51:19+00:00','backlog','2027-01-01T04:51:19+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(8,4,4,'635569404b54981c736de0c7f1d01c23','http://news.test/short/item/1.html',NULL,NULL,NULL,'news.test','关于第1号事项的通知','2020-01-02','{}','http://news.test/short/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:19+00:00','2027-01-01T04:51:19+00:00','backlog','2027-01-01T04:51:19+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(9,4,5,'5e2f83689d7d4c8770bb8f1d781c7644','http://news.test/short/item/6.html',NULL,NULL,NULL,'news.test','关于第6号事项的通知','2020-01-07','{}','http://news.test/short/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:22+00:00','2027-01-01T04:51:23+00:00','announced','2027-01-01T04:51:23+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(10,4,5,'38bd2904a4ff9d45f49ecdcd2be449e0','http://news.test/short/item/5.html',NULL,NULL,NULL,'news.test','关于第5号事项的通知','2020-01-06','{}','http://news.test/short/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:22+00:00','2027-01-01T04:51:23+00:00','announced','2027-01-01T04:51:23+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(11,4,5,'7314f118121f1f176706b36fbd15601f','http://news.test/short/item/4.html',NULL,NULL,NULL,'news.test','关于第4号事项的通知','2020-01-05','{}','http://news.test/short/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:22+00:00','2027-01-01T04:51:22+00:00','announced','2027-01-01T04:51:22+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(12,8,9,'51233f3840e0ecc8f6aeb35de9e5e3e7','http://news.test/jobs/item/7.html',NULL,NULL,NULL,'news.test','关于第7号事项的通知','2020-01-08','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:30+00:00','backlog','2027-01-01T04:51:30+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(13,8,9,'5f4093d88def6ac305fc9c207ab00dd1','http://news.test/jobs/item/6.html',NULL,NULL,NULL,'news.test','关于第6号事项的通知','2020-01-07','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:30+00:00','backlog','2027-01-01T04:51:30+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(14,8,9,'94763f892a6a8870aa2bbea1d191bb52','http://news.test/jobs/item/5.html',NULL,NULL,NULL,'news.test','关于第5号事项的通知','2020-01-06','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:30+00:00','backlog','2027-01-01T04:51:30+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(15,8,9,'bf2154dd225cd66517c49427fddf8301','http://news.test/jobs/item/4.html',NULL,NULL,NULL,'news.test','关于第4号事项的通知','2020-01-05','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:30+00:00','backlog','2027-01-01T04:51:30+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(16,8,9,'dae4989dfb24151b65cfc20de959fb6e','http://news.test/jobs/item/3.html',NULL,NULL,NULL,'news.test','关于第3号事项的通知','2020-01-04','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:31+00:00','backlog','2027-01-01T04:51:31+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(17,7,8,'80e5721ae48305a5b1d9a9d598ec5725','http://news.test/quiet/item/7.html',NULL,NULL,NULL,'news.test','关于第7号事项的通知','2020-01-08','{}','http://news.test/quiet/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:27+00:00','backlog','2027-01-01T04:51:27+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(18,7,8,'f5f1ac4658cef4ce714da9b8ae884fb1','http://news.test/quiet/item/6.html',NULL,NULL,NULL,'news.test','关于第6号事项的通知','2020-01-07','{}','http://news.test/quiet/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:27+00:00','backlog','2027-01-01T04:51:27+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(19,7,8,'0794c28f5fce9ba118c9c190fafa7bbc','http://news.test/quiet/item/5.html',NULL,NULL,NULL,'news.test','关于第5号事项的通知','2020-01-06','{}','http://news.test/quiet/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:27+00:00','backlog','2027-01-01T04:51:27+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(20,7,8,'a9473fd8168ffebbadefd3f0a06f2abd','http://news.test/quiet/item/4.html',NULL,NULL,NULL,'news.test','关于第4号事项的通知','2020-01-05','{}','http://news.test/quiet/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:26+00:00','backlog','2027-01-01T04:51:26+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(21,7,8,'14f23abe1bb43ccf4a9035358740348d','http://news.test/quiet/item/3.html',NULL,NULL,NULL,'news.test','关于第3号事项的通知','2020-01-04','{}','http://news.test/quiet/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:26+00:00','backlog','2027-01-01T04:51:26+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(22,6,7,'fd66b86beeffbbdae9cfb4ca5865624c','http://news.test/tenders/item/7.html',NULL,NULL,NULL,'news.test','关于第7号事项的通知','2020-01-08','{}','http://news.test/mirror/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:28+00:00','backlog','2027-01-01T04:51:28+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(23,6,7,'3963af91ae8635ce918aaa5247480a2d','http://news.test/tenders/item/6.html',NULL,NULL,NULL,'news.test','关于第6号事项的通知','2020-01-07','{}','http://news.test/mirror/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:28+00:00','backlog','2027-01-01T04:51:28+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(24,6,7,'5c464b5edb724b74c5a6e6c3326a9bd3','http://news.test/tenders/item/5.html',NULL,NULL,NULL,'news.test','关于第5号事项的通知','2020-01-06','{}','http://news.test/mirror/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:28+00:00','backlog','2027-01-01T04:51:28+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(25,6,7,'b504d2084c68c58c68a8a094e0942f15','http://news.test/tenders/item/4.html',NULL,NULL,NULL,'news.test','关于第4号事项的通知','2020-01-05','{}','http://news.test/mirror/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:29+00:00','backlog','2027-01-01T04:51:29+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(26,6,7,'53a113271d81d0659a5c13aad63c1ffa','http://news.test/tenders/item/3.html',NULL,NULL,NULL,'news.test','关于第3号事项的通知','2020-01-04','{}','http://news.test/mirror/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:29+00:00','backlog','2027-01-01T04:51:29+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(27,5,6,'fd66b86beeffbbdae9cfb4ca5865624c','http://news.test/tenders/item/7.html',NULL,NULL,NULL,'news.test','关于第7号事项的通知','2020-01-08','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:28+00:00','backlog','2027-01-01T04:51:28+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(28,5,6,'3963af91ae8635ce918aaa5247480a2d','http://news.test/tenders/item/6.html',NULL,NULL,NULL,'news.test','关于第6号事项的通知','2020-01-07','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:28+00:00','backlog','2027-01-01T04:51:28+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(29,5,6,'5c464b5edb724b74c5a6e6c3326a9bd3','http://news.test/tenders/item/5.html',NULL,NULL,NULL,'news.test','关于第5号事项的通知','2020-01-06','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:28+00:00','backlog','2027-01-01T04:51:28+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(30,5,6,'b504d2084c68c58c68a8a094e0942f15','http://news.test/tenders/item/4.html',NULL,NULL,NULL,'news.test','关于第4号事项的通知','2020-01-05','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:29+00:00','backlog','2027-01-01T04:51:29+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(31,5,6,'53a113271d81d0659a5c13aad63c1ffa','http://news.test/tenders/item/3.html',NULL,NULL,NULL,'news.test','关于第3号事项的通知','2020-01-04','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:29+00:00','backlog','2027-01-01T04:51:29+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(32,7,8,'7283c5e049ac6a1523857c6d874aaf14','http://news.test/quiet/item/2.html',NULL,NULL,NULL,'news.test','关于第2号事项的通知','2020-01-03','{}','http://news.test/quiet/?page=2','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:27+00:00','backlog','2027-01-01T04:51:27+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(33,7,8,'2f2cbf1741f7dfcfbcfe62c4f3108864','http://news.test/quiet/item/1.html',NULL,NULL,NULL,'news.test','关于第1号事项的通知','2020-01-02','{}','http://news.test/quiet/?page=2','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:28+00:00','backlog','2027-01-01T04:51:28+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(34,6,7,'9719c9c71954c0922c3bcc5b8aa19424','http://news.test/tenders/item/2.html',NULL,NULL,NULL,'news.test','关于第2号事项的通知','2020-01-03','{}','http://news.test/mirror/?page=2','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:26+00:00','2027-01-01T04:51:29+00:00','backlog','2027-01-01T04:51:29+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(35,6,7,'297ffa5e4a941e61ca3a5c0a7fabce59','http://news.test/tenders/item/1.html',NULL,NULL,NULL,'news.test','关于第1号事项的通知','2020-01-02','{}','http://news.test/mirror/?page=2','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:26+00:00','2027-01-01T04:51:29+00:00','backlog','2027-01-01T04:51:29+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(36,5,6,'9719c9c71954c0922c3bcc5b8aa19424','http://news.test/tenders/item/2.html',NULL,NULL,NULL,'news.test','关于第2号事项的通知','2020-01-03','{}','http://news.test/tenders/?page=2','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:26+00:00','2027-01-01T04:51:29+00:00','backlog','2027-01-01T04:51:29+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(37,5,6,'297ffa5e4a941e61ca3a5c0a7fabce59','http://news.test/tenders/item/1.html',NULL,NULL,NULL,'news.test','关于第1号事项的通知','2020-01-02','{}','http://news.test/tenders/?page=2','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:26+00:00','2027-01-01T04:51:29+00:00','backlog','2027-01-01T04:51:29+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(38,8,12,'e8a1c2a4eea9537742bfb9e1ca7f63bc','http://news.test/jobs/item/13.html',NULL,NULL,NULL,'news.test','关于第13号事项的通知','2020-01-14','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:33+00:00','2027-01-01T04:51:36+00:00','unconfirmed','2027-01-01T04:51:36+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(39,8,12,'b547df9945e1d6fee28cdbae7e56c609','http://news.test/jobs/item/12.html',NULL,NULL,NULL,'news.test','关于第12号事项的通知','2020-01-13','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:33+00:00','2027-01-01T04:51:36+00:00','unconfirmed','2027-01-01T04:51:36+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(40,8,12,'0041e63ee13a473bf937dfbbc328f8a1','http://news.test/jobs/item/11.html',NULL,NULL,NULL,'news.test','关于第11号事项的通知','2020-01-12','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:33+00:00','2027-01-01T04:51:35+00:00','unconfirmed','2027-01-01T04:51:35+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(41,8,12,'82c5c9e584500d6a79c87825de4736a4','http://news.test/jobs/item/10.html',NULL,NULL,NULL,'news.test','关于第10号事项的通知','2020-01-11','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:33+00:00','2027-01-01T04:51:35+00:00','unconfirmed','2027-01-01T04:51:35+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(42,8,12,'5b1507ef2308674fca4b55850420353c','http://news.test/jobs/item/9.html',NULL,NULL,NULL,'news.test','关于第9号事项的通知','2020-01-10','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:33+00:00','2027-01-01T04:51:35+00:00','unconfirmed','2027-01-01T04:51:35+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(43,5,10,'85a90598eec3562a4fb8606bc7423aa8','http://news.test/tenders/item/11.html',NULL,NULL,NULL,'news.test','关于第11号事项的通知','2020-01-12','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:33+00:00','2027-01-01T04:51:35+00:00','announced','2027-01-01T04:51:35+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(44,5,10,'63ddfcb5617bfc434abd681b3a3d8bac','http://news.test/tenders/item/10.html',NULL,NULL,NULL,'news.test','关于第10号事项的通知','2020-01-11','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:33+00:00','2027-01-01T04:51:34+00:00','announced','2027-01-01T04:51:34+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(45,5,10,'6926face1eaaba749bbb4714d111200e','http://news.test/tenders/item/9.html',NULL,NULL,NULL,'news.test','关于第9号事项的通知','2020-01-10','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:33+00:00','2027-01-01T04:51:34+00:00','announced','2027-01-01T04:51:34+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(46,5,10,'40e565f05da9d9eeb33516d8d2e750a4','http://news.test/tenders/item/8.html',NULL,NULL,NULL,'news.test','关于第8号事项的通知','2020-01-09','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:33+00:00','2027-01-01T04:51:34+00:00','announced','2027-01-01T04:51:34+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(47,6,14,'6a5a995507416187ba048c8b2083c537','http://news.test/tenders/item/14.html',NULL,NULL,NULL,'news.test','关于第14号事项的通知','2020-01-15','{}','http://news.test/mirror/','failed',1,'HTTP 500 Internal Server Error','2027-01-01T04:51:41+00:00','',NULL,NULL,'2027-01-01T04:51:38+00:00',NULL,'new',NULL,NULL,'{"row_fields_hash":"4e3556663b6f12c5"}');
INSERT INTO "list_rows" VALUES(48,6,14,'e69e75c1902410eba33c6bce009b9770','http://news.test/tenders/item/13.html',NULL,NULL,NULL,'news.test','关于第13号事项的通知','2020-01-14','{}','http://news.test/mirror/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:38+00:00','2027-01-01T04:51:39+00:00','announced','2027-01-01T04:51:39+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(49,6,14,'8cb3f7cb067ae9800c62e708897c6129','http://news.test/tenders/item/12.html',NULL,NULL,NULL,'news.test','关于第12号事项的通知','2020-01-13','{}','http://news.test/mirror/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:38+00:00','2027-01-01T04:51:39+00:00','announced','2027-01-01T04:51:39+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(50,6,14,'85a90598eec3562a4fb8606bc7423aa8','http://news.test/tenders/item/11.html',NULL,NULL,NULL,'news.test','关于第11号事项的通知','2020-01-12','{}','http://news.test/mirror/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:38+00:00','2027-01-01T04:51:39+00:00','announced','2027-01-01T04:51:39+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(51,6,14,'63ddfcb5617bfc434abd681b3a3d8bac','http://news.test/tenders/item/10.html',NULL,NULL,NULL,'news.test','关于第10号事项的通知','2020-01-11','{}','http://news.test/mirror/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:38+00:00','2027-01-01T04:51:39+00:00','announced','2027-01-01T04:51:39+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(52,5,13,'6a5a995507416187ba048c8b2083c537','http://news.test/tenders/item/14.html',NULL,NULL,NULL,'news.test','关于第14号事项的通知','2020-01-15','{}','http://news.test/tenders/','failed',1,'HTTP 500 Internal Server Error','2027-01-01T04:51:40+00:00','',NULL,NULL,'2027-01-01T04:51:38+00:00',NULL,'new',NULL,NULL,'{"row_fields_hash":"4e3556663b6f12c5"}');
INSERT INTO "list_rows" VALUES(53,5,13,'e69e75c1902410eba33c6bce009b9770','http://news.test/tenders/item/13.html',NULL,NULL,NULL,'news.test','关于第13号事项的通知','2020-01-14','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:38+00:00','2027-01-01T04:51:39+00:00','announced','2027-01-01T04:51:39+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(54,5,13,'8cb3f7cb067ae9800c62e708897c6129','http://news.test/tenders/item/12.html',NULL,NULL,NULL,'news.test','关于第12号事项的通知','2020-01-13','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:38+00:00','2027-01-01T04:51:39+00:00','announced','2027-01-01T04:51:39+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(55,6,14,'6926face1eaaba749bbb4714d111200e','http://news.test/tenders/item/9.html',NULL,NULL,NULL,'news.test','关于第9号事项的通知','2020-01-10','{}','http://news.test/mirror/?page=2','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:38+00:00','2027-01-01T04:51:39+00:00','announced','2027-01-01T04:51:39+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(56,6,14,'40e565f05da9d9eeb33516d8d2e750a4','http://news.test/tenders/item/8.html',NULL,NULL,NULL,'news.test','关于第8号事项的通知','2020-01-09','{}','http://news.test/mirror/?page=2','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:38+00:00','2027-01-01T04:51:39+00:00','announced','2027-01-01T04:51:39+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(57,9,15,'48c6ee18f264607c8e6c1bb095444d47','http://news.test/bids/item/2.html',NULL,NULL,NULL,'news.test','关于第2号事项的通知','2020-01-03','{}','http://news.test/bids/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:42+00:00','2027-01-01T04:51:42+00:00','backlog','2027-01-01T04:51:50+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(58,9,15,'163af7928e62600c618138298ca026a0','http://news.test/bids/item/1.html',NULL,NULL,NULL,'news.test','关于第1号事项的通知','2020-01-02','{}','http://news.test/bids/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:42+00:00','2027-01-01T04:51:46+00:00','backlog','2027-01-01T04:51:49+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
INSERT INTO "list_rows" VALUES(59,9,16,'94a45668e184512026c85fa43de1a235','http://news.test/bids/item/3.html',NULL,NULL,NULL,'news.test','关于第3号事项的通知','2020-01-04','{}','http://news.test/bids/','stored',1,NULL,NULL,'documents row text titled','e22fef0fe42afbc4',NULL,'2027-01-01T04:51:44+00:00','2027-01-01T04:51:44+00:00','announced','2027-01-01T04:51:49+00:00',NULL,'{"row_fields_hash":"4e3556663b6f12c5","extractor":"1abac63727c3cdb4"}');
CREATE TABLE list_states (
	source_id INTEGER NOT NULL, 
	complete_through INTEGER NOT NULL, 
	checked_through INTEGER NOT NULL, 
	unchecked_since VARCHAR(32), 
	unsure_since VARCHAR(32), 
	is_oldest_first BOOLEAN NOT NULL, 
	stated_rows INTEGER, 
	stated_pages INTEGER, 
	deep_pass_at VARCHAR(32), 
	baseline VARCHAR(16), 
	is_end_known BOOLEAN NOT NULL, 
	relinked_through INTEGER NOT NULL, 
	pager VARCHAR(16), 
	detail_problem TEXT, 
	PRIMARY KEY (source_id)
);
INSERT INTO "list_states" VALUES(3,0,0,NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,NULL);
INSERT INTO "list_states" VALUES(4,11,0,'2027-01-01T04:51:22+00:00',NULL,0,NULL,NULL,'2027-01-01T04:51:22+00:00','57dcbcc502f300cb',1,0,NULL,NULL);
INSERT INTO "list_states" VALUES(5,54,0,'2027-01-01T04:51:26+00:00',NULL,0,NULL,NULL,'2027-01-01T04:51:26+00:00','fee3b367c5f3a693',1,0,NULL,NULL);
INSERT INTO "list_states" VALUES(6,56,0,'2027-01-01T04:51:26+00:00',NULL,0,NULL,NULL,'2027-01-01T04:51:26+00:00','924a5be99d04d100',1,0,NULL,'The list''s detail pages fail, such as http://news.test/tenders/item/14.html: HTTP 500 Internal Server Error');
INSERT INTO "list_states" VALUES(7,33,0,'2027-01-01T04:51:25+00:00',NULL,0,NULL,NULL,'2027-01-01T04:51:25+00:00','8381beda06d38aae',1,0,NULL,NULL);
INSERT INTO "list_states" VALUES(8,0,0,NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,NULL);
INSERT INTO "list_states" VALUES(9,0,0,NULL,NULL,0,NULL,NULL,NULL,'426c9da064aa79f5',0,0,NULL,NULL);
CREATE TABLE loose_files (
	path TEXT NOT NULL
);
CREATE TABLE misfits (
	"key" VARCHAR(32) NOT NULL, 
	source_id INTEGER NOT NULL, 
	page_key VARCHAR(32) NOT NULL, 
	name TEXT NOT NULL, 
	PRIMARY KEY ("key")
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
INSERT INTO "page_families" VALUES('cef7f2085859e0ea6800c812852f354f','de2d348eb7834dd5721b8cd1b62bdaa3',NULL);
INSERT INTO "page_families" VALUES('19910d67156b7907f050aa7cc1b323b6','8a4988cabb484f6b604f72faab0ecd74',NULL);
INSERT INTO "page_families" VALUES('0abf7642fce21e55d60c1bf29240a806','3924f650ec31e62dd7da56b7a6ee5804',NULL);
INSERT INTO "page_families" VALUES('8829d0c1e4eb1c0aa1f628254be1a1d1','1b5ecfdefe9b7d0ae5f6a4e670165b4f',NULL);
INSERT INTO "page_families" VALUES('635569404b54981c736de0c7f1d01c23','959bce1cdc987f759487d1dc5569dae7',NULL);
INSERT INTO "page_families" VALUES('3dbfb98095105e58de15886758afb9b0','1ca8dbf144ff6570388faf18548aef0f',NULL);
INSERT INTO "page_families" VALUES('ed869492d4572c8871572e48cc519623','c651a5e59382b2cf1c1e944543b60b79',NULL);
INSERT INTO "page_families" VALUES('7314f118121f1f176706b36fbd15601f','de2d348eb7834dd5721b8cd1b62bdaa3',NULL);
INSERT INTO "page_families" VALUES('38bd2904a4ff9d45f49ecdcd2be449e0','8a4988cabb484f6b604f72faab0ecd74',NULL);
INSERT INTO "page_families" VALUES('5e2f83689d7d4c8770bb8f1d781c7644','3924f650ec31e62dd7da56b7a6ee5804',NULL);
INSERT INTO "page_families" VALUES('14f23abe1bb43ccf4a9035358740348d','c651a5e59382b2cf1c1e944543b60b79',NULL);
INSERT INTO "page_families" VALUES('a9473fd8168ffebbadefd3f0a06f2abd','de2d348eb7834dd5721b8cd1b62bdaa3',NULL);
INSERT INTO "page_families" VALUES('0794c28f5fce9ba118c9c190fafa7bbc','8a4988cabb484f6b604f72faab0ecd74',NULL);
INSERT INTO "page_families" VALUES('f5f1ac4658cef4ce714da9b8ae884fb1','3924f650ec31e62dd7da56b7a6ee5804',NULL);
INSERT INTO "page_families" VALUES('80e5721ae48305a5b1d9a9d598ec5725','1b5ecfdefe9b7d0ae5f6a4e670165b4f',NULL);
INSERT INTO "page_families" VALUES('7283c5e049ac6a1523857c6d874aaf14','1ca8dbf144ff6570388faf18548aef0f',NULL);
INSERT INTO "page_families" VALUES('2f2cbf1741f7dfcfbcfe62c4f3108864','959bce1cdc987f759487d1dc5569dae7',NULL);
INSERT INTO "page_families" VALUES('fd66b86beeffbbdae9cfb4ca5865624c','1b5ecfdefe9b7d0ae5f6a4e670165b4f',NULL);
INSERT INTO "page_families" VALUES('3963af91ae8635ce918aaa5247480a2d','3924f650ec31e62dd7da56b7a6ee5804',NULL);
INSERT INTO "page_families" VALUES('5c464b5edb724b74c5a6e6c3326a9bd3','8a4988cabb484f6b604f72faab0ecd74',NULL);
INSERT INTO "page_families" VALUES('b504d2084c68c58c68a8a094e0942f15','de2d348eb7834dd5721b8cd1b62bdaa3',NULL);
INSERT INTO "page_families" VALUES('53a113271d81d0659a5c13aad63c1ffa','c651a5e59382b2cf1c1e944543b60b79',NULL);
INSERT INTO "page_families" VALUES('9719c9c71954c0922c3bcc5b8aa19424','1ca8dbf144ff6570388faf18548aef0f',NULL);
INSERT INTO "page_families" VALUES('297ffa5e4a941e61ca3a5c0a7fabce59','959bce1cdc987f759487d1dc5569dae7',NULL);
INSERT INTO "page_families" VALUES('51233f3840e0ecc8f6aeb35de9e5e3e7','1b5ecfdefe9b7d0ae5f6a4e670165b4f',NULL);
INSERT INTO "page_families" VALUES('5f4093d88def6ac305fc9c207ab00dd1','3924f650ec31e62dd7da56b7a6ee5804',NULL);
INSERT INTO "page_families" VALUES('94763f892a6a8870aa2bbea1d191bb52','8a4988cabb484f6b604f72faab0ecd74',NULL);
INSERT INTO "page_families" VALUES('bf2154dd225cd66517c49427fddf8301','de2d348eb7834dd5721b8cd1b62bdaa3',NULL);
INSERT INTO "page_families" VALUES('dae4989dfb24151b65cfc20de959fb6e','c651a5e59382b2cf1c1e944543b60b79',NULL);
INSERT INTO "page_families" VALUES('40e565f05da9d9eeb33516d8d2e750a4','434711bd9c2148f1562223840c40d214',NULL);
INSERT INTO "page_families" VALUES('6926face1eaaba749bbb4714d111200e','8d671627c80a5f84a964268e838ba8f9',NULL);
INSERT INTO "page_families" VALUES('63ddfcb5617bfc434abd681b3a3d8bac','41e33cf05ca2896f7d8e6a1ce080daab',NULL);
INSERT INTO "page_families" VALUES('85a90598eec3562a4fb8606bc7423aa8','7910de37ce90c61c87a081ed6cae8169',NULL);
INSERT INTO "page_families" VALUES('5b1507ef2308674fca4b55850420353c','8d671627c80a5f84a964268e838ba8f9',NULL);
INSERT INTO "page_families" VALUES('82c5c9e584500d6a79c87825de4736a4','41e33cf05ca2896f7d8e6a1ce080daab',NULL);
INSERT INTO "page_families" VALUES('0041e63ee13a473bf937dfbbc328f8a1','7910de37ce90c61c87a081ed6cae8169',NULL);
INSERT INTO "page_families" VALUES('b547df9945e1d6fee28cdbae7e56c609','51c8a81e329104aadc6a81bc81077a48',NULL);
INSERT INTO "page_families" VALUES('e8a1c2a4eea9537742bfb9e1ca7f63bc','cb0886049ce99e1c94bcb065297b52f3',NULL);
INSERT INTO "page_families" VALUES('8cb3f7cb067ae9800c62e708897c6129','51c8a81e329104aadc6a81bc81077a48',NULL);
INSERT INTO "page_families" VALUES('e69e75c1902410eba33c6bce009b9770','cb0886049ce99e1c94bcb065297b52f3',NULL);
INSERT INTO "page_families" VALUES('163af7928e62600c618138298ca026a0','dbb4b51c547fa3c362197e31464f0263',NULL);
INSERT INTO "page_families" VALUES('48c6ee18f264607c8e6c1bb095444d47','dbb4b51c547fa3c362197e31464f0263',NULL);
INSERT INTO "page_families" VALUES('94a45668e184512026c85fa43de1a235','dbb4b51c547fa3c362197e31464f0263',NULL);
CREATE TABLE page_images (
	page_key VARCHAR(32) NOT NULL, 
	image_key VARCHAR(32) NOT NULL, 
	picked_by TEXT NOT NULL, 
	link_key VARCHAR(32), 
	alt TEXT, 
	caption TEXT, 
	referrer_policy TEXT
);
CREATE TABLE page_references (
	"key" VARCHAR(32) NOT NULL, 
	urls TEXT NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "page_references" VALUES('449ef50110db0088cfccfa9cb36173e7','[]');
INSERT INTO "page_references" VALUES('5621ab2478c00b24a356f797debb7a68','[]');
INSERT INTO "page_references" VALUES('9b7bcd0a917c34a083a18d317f0195f0','[]');
INSERT INTO "page_references" VALUES('9761e44a4301f1a117b0a2d9c6c4c878','[]');
INSERT INTO "page_references" VALUES('42c30ed39eadb53ad73b18460a41d709','[]');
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
	extractor VARCHAR(16), 
	markup BLOB, 
	facts TEXT, 
	fact_quotes TEXT, 
	withdrawn_at VARCHAR(32), 
	UNIQUE ("key")
);
INSERT INTO "pages" VALUES(1,'449ef50110db0088cfccfa9cb36173e7','http://demo.test/','demo.test',0,NULL,'text/html',NULL,'{}','[]',NULL,'2027-01-01T04:51:12+00:00','2027-01-01T04:51:12+00:00','2027-01-01T04:51:12+00:00','Heron Bay Wetland Reserve','Heron Bay Wetland Reserve
Heron Bay is four square kilometres of mudflat, reed bed and salt marsh at the mouth of a slow river. Entry is free, and the gates are open from dawn to dusk.
Read about the birds and the tides, or plan a visit.','Home · Birds · Tides · Visiting · 中文
Heron Bay is made up, for the sitecrawler demo.','cd0b09113e302693',X'28B52FFD607E00450700520F2C1E6047E30630ACD8EA936D64FBB1700B141170A7867A1E80858A49F024700268D934C71CCF502909DB5EB70B37A2D0DC46680E22A8D5C970C97B18CD7D090100514EC7F37EEDC027AA4131C738B8976F7D6680F9D5183953A5DD696352A8323713200CD665F9064DB963EAD7D635F51B9F1CE37A2B744F3D9EAAFCA25121F9D69176A7DCBA9ADAC395F115B8F36BC8DD2A874085648E2EAC4E0D4F86AA95E0071870D6580750211D02B1C575D0B279021500702BE46312AC3290B399A95C0E9040C0CC0B008EA0364043A31901B6309EA9BF110783A86C7D6D591930A46AE250B03A8AA1F6',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(2,'5621ab2478c00b24a356f797debb7a68','http://demo.test/guide/birds.html','demo.test',1,'2026-03-12','text/html',NULL,'{}','[]',NULL,'2027-01-01T04:51:12+00:00','2027-01-01T04:51:12+00:00','2027-01-01T04:51:12+00:00','Migrating birds','Migrating birds
Published 12 March 2026
Forty thousand shorebirds migrate through the bay each spring. They rest for about three weeks, and nearly double their weight on the worms and clams of the mudflat.
The grey heron stays all year. The black-faced spoonbill (黑脸琵鹭) arrives in November and leaves in April.','Home · Birds · Tides · Visiting · 中文
Heron Bay is made up, for the sitecrawler demo.','cd0b09113e302693',X'28B52FFD607600E5080016133D2D80354D07330373C61A2C310182415272D6DA2EA7C96EED11694D766B2185175550B4C0CEECB7C54D75D0A3120234002C002D002E627D9F5E73029428070C03C695696C9CB1F84A75CB54B4B0404A625968A2B8D5ABEEB47DD8CE3696852A89A52D3ECA22ED5202D912ABE109DC2313F2CC17B1C237377F2EFB53AAE30AA76D43EECA607E42F5D47775226E7DCFE7D9ACEEAB614CBD31A7338677133EF7C69DFA29DB79AA43F190352B7A1ABE7B9031774F33A4F19F3A9B90F7265311AF4FAC318BB42B5196B6F8246C1B42C0649DEA498915DEF62EA5EDC60F3C0088403408886018E010202270C6563566C87D25834DC183C10D007BC85A274702BEC120261CCC10D779E7A9695BF4770A3B84EADA54484384BB82685514',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(3,'9b7bcd0a917c34a083a18d317f0195f0','http://demo.test/guide/tides.html','demo.test',1,NULL,'text/html',NULL,'{}','[]',NULL,'2027-01-01T04:51:12+00:00','2027-01-01T04:51:12+00:00','2027-01-01T04:51:12+00:00','Tides and when to come','Tides and when to come
The bay has two high tides a day. Come two hours before high tide, when the rising water pushes the feeding birds towards the hides.
Never walk out on the mudflat. The tide returns faster than anyone can wade.','Home · Birds · Tides · Visiting · 中文
Heron Bay is made up, for the sitecrawler demo.','cd0b09113e302693',X'28B52FFD601900ED0500228D251C90A5CD01408D64C1AEB45111F936C9074B788D42E93ED83CD757810B67416818E378CD7A045FD341CF7AB956DF7588972AB65776B167409025D6E465C903866B565F2EA018A658C7BC96D60B153AF04788E77A3D1753ACBED75C50B490F213E02A213FBC144B4F52808BC3A1D75940E9D4D6EBD2873BFC1C1CC5104790867992084E6B7D36A39ED7110D8E200D71145D62CE82D0040D000B2B04AFC8EF980197191A84AD87B52561DD1541F304DF70BE4B6DEF736071076506',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(4,'9761e44a4301f1a117b0a2d9c6c4c878','http://demo.test/guide/visiting.html','demo.test',1,NULL,'text/html',NULL,'{}','[]',NULL,'2027-01-01T04:51:12+00:00','2027-01-01T04:51:12+00:00','2027-01-01T04:51:12+00:00','Planning a visit','Planning a visit
Bus 14 stops at the north gate. A level boardwalk of two kilometres joins the three hides, and the visitor centre lends binoculars.
Dogs and drones must stay outside. During the spring migration the east hide is kept for the bird count.','Home · Birds · Tides · Visiting · 中文
Heron Bay is made up, for the sitecrawler demo.','cd0b09113e302693',X'28B52FFD602E007D060032CF2A1D6067DB0630466BED65BF63961E97622A5108A2D20B211E83660A3A08E2674174989368C9D1B9F470B4685845BC954B9CF1CD76A9D8B608260AEF2ADC3884DC4B7F60CD6F5EC9F9521731A205E53006AFA975D044C319E5A9DF76DEE1AB054A3B001FC2F4BB4DCD895A70BEED4B5461E26AD047E813CA0CD09A1AAE6E3975811BD7863CF56AFE52BFEDAC68F30308E7357014531C423A4C23E3723B9298698AE01092294EA225E62C884C0C007348D4D392E009C179C7D588B20D21CD725885E8B0733AF48573ADDC056506',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(5,'42c30ed39eadb53ad73b18460a41d709','http://demo.test/zh/','demo.test',1,NULL,'text/html',NULL,'{}','[]',NULL,'2027-01-01T04:51:12+00:00','2027-01-01T04:51:12+00:00','2027-01-01T04:51:12+00:00','鹭湾湿地保护区','鹭湾湿地保护区
鹭湾位于河口，由滩涂、芦苇荡和盐沼组成，面积约四平方公里，全年免费开放。
关于候鸟迁徙期间关闭东观鸟屋的通知
木栈道维修工程招标公告','首页 · 通知 · 招标 · English
鹭湾是虚构的地方，仅供 sitecrawler 演示。','cd0b09113e302693',X'28B52FFD605300B5090014123C6469763E3C6D61696E3E0A3C68313EE9B9ADE6B9BEE6B9BFE59CB0E4BF9DE68AA4E58CBA3C2F68313E0A3C70E4BD8DE4BA8EE6B2B3E58FA3EFBC8CE794B1E6BBA9E6B682E38081E88AA6E88B87E88DA1E5928CE79B90E6B2BCE7BB84E68890EFBC8CE99DA2E7A7AFE7BAA6E59B9BE5B9B3E696B9E585ACE9878CEFBC8CE585A8E5B9B4E5858DE8B4B9E5BC80E694BEE380823C2F703E0A3C756C3E0A3C6C693E3C6120687265663D226E6F746963652E68746D6C223EE585B3E4BA8EE58099E9B89FE8BF81E5BE99E69C9FE997B4E585B3E997ADE4B89CE8A782E9B89FE5B18BE79A84E9809AE79FA53C2F613E3C2F6C6974656E646572E69CA8E6A088E98193E7BBB4E4BFAEE5B7A5E7A88BE68B9BE6A087E585ACE5918A2F2F3C2F6469763E0600452B52B27B8304F3202B452D74D990A932',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(6,'cef7f2085859e0ea6800c812852f354f','http://news.test/news/item/4.html','news.test',1,'2020-01-05','text/html','news','{}','[]',NULL,'2027-01-01T04:51:17+00:00','2027-01-01T04:51:17+00:00','2027-01-01T04:51:17+00:00','关于第4号事项的通知','关于第4号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word4x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC34E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726434783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(7,'19910d67156b7907f050aa7cc1b323b6','http://news.test/news/item/5.html','news.test',1,'2020-01-06','text/html','news','{}','[]',NULL,'2027-01-01T04:51:17+00:00','2027-01-01T04:51:17+00:00','2027-01-01T04:51:17+00:00','关于第5号事项的通知','关于第5号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word5x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC35E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726435783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(8,'0abf7642fce21e55d60c1bf29240a806','http://news.test/news/item/6.html','news.test',1,'2020-01-07','text/html','news','{}','[]',NULL,'2027-01-01T04:51:17+00:00','2027-01-01T04:51:17+00:00','2027-01-01T04:51:17+00:00','关于第6号事项的通知','关于第6号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word6x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC36E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726436783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(9,'8829d0c1e4eb1c0aa1f628254be1a1d1','http://news.test/news/item/7.html','news.test',1,'2020-01-08','text/html','news','{}','[]',NULL,'2027-01-01T04:51:17+00:00','2027-01-01T04:51:17+00:00','2027-01-01T04:51:17+00:00','关于第7号事项的通知','关于第7号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word7x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC37E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726437783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(10,'635569404b54981c736de0c7f1d01c23','http://news.test/short/item/1.html','news.test',1,'2020-01-02','text/html','short','{}','[]',NULL,'2027-01-01T04:51:19+00:00','2027-01-01T04:51:19+00:00','2027-01-01T04:51:19+00:00','关于第1号事项的通知','关于第1号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word1x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC31E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726431783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(11,'3dbfb98095105e58de15886758afb9b0','http://news.test/short/item/2.html','news.test',1,'2020-01-03','text/html','short','{}','[]',NULL,'2027-01-01T04:51:19+00:00','2027-01-01T04:51:19+00:00','2027-01-01T04:51:19+00:00','关于第2号事项的通知','关于第2号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word2x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC32E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726432783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(12,'ed869492d4572c8871572e48cc519623','http://news.test/short/item/3.html','news.test',1,'2020-01-04','text/html','short','{}','[]',NULL,'2027-01-01T04:51:19+00:00','2027-01-01T04:51:19+00:00','2027-01-01T04:51:19+00:00','关于第3号事项的通知','关于第3号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word3x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC33E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726433783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(13,'7314f118121f1f176706b36fbd15601f','http://news.test/short/item/4.html','news.test',1,'2020-01-05','text/html','short','{}','[]',NULL,'2027-01-01T04:51:22+00:00','2027-01-01T04:51:22+00:00','2027-01-01T04:51:22+00:00','关于第4号事项的通知','关于第4号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word4x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC34E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726434783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(14,'38bd2904a4ff9d45f49ecdcd2be449e0','http://news.test/short/item/5.html','news.test',1,'2020-01-06','text/html','short','{}','[]',NULL,'2027-01-01T04:51:22+00:00','2027-01-01T04:51:22+00:00','2027-01-01T04:51:22+00:00','关于第5号事项的通知','关于第5号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word5x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC35E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726435783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(15,'5e2f83689d7d4c8770bb8f1d781c7644','http://news.test/short/item/6.html','news.test',1,'2020-01-07','text/html','short','{}','[]',NULL,'2027-01-01T04:51:22+00:00','2027-01-01T04:51:22+00:00','2027-01-01T04:51:22+00:00','关于第6号事项的通知','关于第6号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word6x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC36E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726436783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(16,'14f23abe1bb43ccf4a9035358740348d','http://news.test/quiet/item/3.html','news.test',1,'2020-01-04','text/html','quiet','{}','[]',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:25+00:00','2027-01-01T04:51:25+00:00','关于第3号事项的通知','关于第3号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word3x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC33E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726433783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(17,'a9473fd8168ffebbadefd3f0a06f2abd','http://news.test/quiet/item/4.html','news.test',1,'2020-01-05','text/html','quiet','{}','[]',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:25+00:00','2027-01-01T04:51:25+00:00','关于第4号事项的通知','关于第4号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word4x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC34E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726434783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(18,'0794c28f5fce9ba118c9c190fafa7bbc','http://news.test/quiet/item/5.html','news.test',1,'2020-01-06','text/html','quiet','{}','[]',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:25+00:00','2027-01-01T04:51:25+00:00','关于第5号事项的通知','关于第5号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word5x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC35E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726435783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(19,'f5f1ac4658cef4ce714da9b8ae884fb1','http://news.test/quiet/item/6.html','news.test',1,'2020-01-07','text/html','quiet','{}','[]',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:25+00:00','2027-01-01T04:51:25+00:00','关于第6号事项的通知','关于第6号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word6x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC36E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726436783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(20,'80e5721ae48305a5b1d9a9d598ec5725','http://news.test/quiet/item/7.html','news.test',1,'2020-01-08','text/html','quiet','{}','[]',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:25+00:00','2027-01-01T04:51:25+00:00','关于第7号事项的通知','关于第7号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word7x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC37E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726437783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(21,'7283c5e049ac6a1523857c6d874aaf14','http://news.test/quiet/item/2.html','news.test',1,'2020-01-03','text/html','quiet','{}','[]',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:25+00:00','2027-01-01T04:51:25+00:00','关于第2号事项的通知','关于第2号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word2x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC32E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726432783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(22,'2f2cbf1741f7dfcfbcfe62c4f3108864','http://news.test/quiet/item/1.html','news.test',1,'2020-01-02','text/html','quiet','{}','[]',NULL,'2027-01-01T04:51:25+00:00','2027-01-01T04:51:25+00:00','2027-01-01T04:51:25+00:00','关于第1号事项的通知','关于第1号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word1x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC31E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726431783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(23,'fd66b86beeffbbdae9cfb4ca5865624c','http://news.test/tenders/item/7.html','news.test',1,'2020-01-08','text/html','mirror','{}','[]',NULL,'2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','关于第7号事项的通知','关于第7号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word7x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC37E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726437783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(24,'3963af91ae8635ce918aaa5247480a2d','http://news.test/tenders/item/6.html','news.test',1,'2020-01-07','text/html','mirror','{}','[]',NULL,'2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','关于第6号事项的通知','关于第6号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word6x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC36E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726436783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(25,'5c464b5edb724b74c5a6e6c3326a9bd3','http://news.test/tenders/item/5.html','news.test',1,'2020-01-06','text/html','mirror','{}','[]',NULL,'2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','关于第5号事项的通知','关于第5号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word5x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC35E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726435783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(26,'b504d2084c68c58c68a8a094e0942f15','http://news.test/tenders/item/4.html','news.test',1,'2020-01-05','text/html','mirror','{}','[]',NULL,'2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','关于第4号事项的通知','关于第4号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word4x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC34E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726434783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(27,'53a113271d81d0659a5c13aad63c1ffa','http://news.test/tenders/item/3.html','news.test',1,'2020-01-04','text/html','mirror','{}','[]',NULL,'2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','关于第3号事项的通知','关于第3号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word3x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC33E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726433783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(28,'9719c9c71954c0922c3bcc5b8aa19424','http://news.test/tenders/item/2.html','news.test',1,'2020-01-03','text/html','mirror','{}','[]',NULL,'2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','关于第2号事项的通知','关于第2号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word2x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC32E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726432783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(29,'297ffa5e4a941e61ca3a5c0a7fabce59','http://news.test/tenders/item/1.html','news.test',1,'2020-01-02','text/html','mirror','{}','[]',NULL,'2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','关于第1号事项的通知','关于第1号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word1x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC31E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726431783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(30,'51233f3840e0ecc8f6aeb35de9e5e3e7','http://news.test/jobs/item/7.html','news.test',1,'2020-01-08','text/html','jobs','{}','[]',NULL,'2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','关于第7号事项的通知','关于第7号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word7x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC37E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726437783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(31,'5f4093d88def6ac305fc9c207ab00dd1','http://news.test/jobs/item/6.html','news.test',1,'2020-01-07','text/html','jobs','{}','[]',NULL,'2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','关于第6号事项的通知','关于第6号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word6x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC36E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726436783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(32,'94763f892a6a8870aa2bbea1d191bb52','http://news.test/jobs/item/5.html','news.test',1,'2020-01-06','text/html','jobs','{}','[]',NULL,'2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','关于第5号事项的通知','关于第5号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word5x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC35E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726435783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(33,'bf2154dd225cd66517c49427fddf8301','http://news.test/jobs/item/4.html','news.test',1,'2020-01-05','text/html','jobs','{}','[]',NULL,'2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','关于第4号事项的通知','关于第4号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word4x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC34E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726434783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(34,'dae4989dfb24151b65cfc20de959fb6e','http://news.test/jobs/item/3.html','news.test',1,'2020-01-04','text/html','jobs','{}','[]',NULL,'2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','2027-01-01T04:51:26+00:00','关于第3号事项的通知','关于第3号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word3x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC33E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726433783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(35,'40e565f05da9d9eeb33516d8d2e750a4','http://news.test/tenders/item/8.html','news.test',1,'2020-01-09','text/html','tenders','{}','[]',NULL,'2027-01-01T04:51:33+00:00','2027-01-01T04:51:33+00:00','2027-01-01T04:51:33+00:00','关于第8号事项的通知','关于第8号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word8x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC38E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726438783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(36,'6926face1eaaba749bbb4714d111200e','http://news.test/tenders/item/9.html','news.test',1,'2020-01-10','text/html','tenders','{}','[]',NULL,'2027-01-01T04:51:33+00:00','2027-01-01T04:51:33+00:00','2027-01-01T04:51:33+00:00','关于第9号事项的通知','关于第9号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word9x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC39E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726439783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(37,'63ddfcb5617bfc434abd681b3a3d8bac','http://news.test/tenders/item/10.html','news.test',1,'2020-01-11','text/html','tenders','{}','[]',NULL,'2027-01-01T04:51:33+00:00','2027-01-01T04:51:33+00:00','2027-01-01T04:51:33+00:00','关于第10号事项的通知','关于第10号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word10x','','1abac63727c3cdb4',X'28B52FFD2099C904003C6469763E3C68313EE585B3E4BA8EE7ACAC3130E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F72643130783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(38,'85a90598eec3562a4fb8606bc7423aa8','http://news.test/tenders/item/11.html','news.test',1,'2020-01-12','text/html','tenders','{}','[]',NULL,'2027-01-01T04:51:33+00:00','2027-01-01T04:51:33+00:00','2027-01-01T04:51:33+00:00','关于第11号事项的通知','关于第11号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word11x','','1abac63727c3cdb4',X'28B52FFD2099C904003C6469763E3C68313EE585B3E4BA8EE7ACAC3131E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F72643131783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(39,'5b1507ef2308674fca4b55850420353c','http://news.test/jobs/item/9.html','news.test',1,'2020-01-10','text/html','jobs','{}','[]',NULL,'2027-01-01T04:51:34+00:00','2027-01-01T04:51:34+00:00','2027-01-01T04:51:34+00:00','关于第9号事项的通知','关于第9号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word9x','','1abac63727c3cdb4',X'28B52FFD2097B904003C6469763E3C68313EE585B3E4BA8EE7ACAC39E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F726439783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(40,'82c5c9e584500d6a79c87825de4736a4','http://news.test/jobs/item/10.html','news.test',1,'2020-01-11','text/html','jobs','{}','[]',NULL,'2027-01-01T04:51:34+00:00','2027-01-01T04:51:34+00:00','2027-01-01T04:51:34+00:00','关于第10号事项的通知','关于第10号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word10x','','1abac63727c3cdb4',X'28B52FFD2099C904003C6469763E3C68313EE585B3E4BA8EE7ACAC3130E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F72643130783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(41,'0041e63ee13a473bf937dfbbc328f8a1','http://news.test/jobs/item/11.html','news.test',1,'2020-01-12','text/html','jobs','{}','[]',NULL,'2027-01-01T04:51:34+00:00','2027-01-01T04:51:34+00:00','2027-01-01T04:51:34+00:00','关于第11号事项的通知','关于第11号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word11x','','1abac63727c3cdb4',X'28B52FFD2099C904003C6469763E3C68313EE585B3E4BA8EE7ACAC3131E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F72643131783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(42,'b547df9945e1d6fee28cdbae7e56c609','http://news.test/jobs/item/12.html','news.test',1,'2020-01-13','text/html','jobs','{}','[]',NULL,'2027-01-01T04:51:34+00:00','2027-01-01T04:51:34+00:00','2027-01-01T04:51:34+00:00','关于第12号事项的通知','关于第12号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word12x','','1abac63727c3cdb4',X'28B52FFD2099C904003C6469763E3C68313EE585B3E4BA8EE7ACAC3132E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F72643132783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(43,'e8a1c2a4eea9537742bfb9e1ca7f63bc','http://news.test/jobs/item/13.html','news.test',1,'2020-01-14','text/html','jobs','{}','[]',NULL,'2027-01-01T04:51:34+00:00','2027-01-01T04:51:34+00:00','2027-01-01T04:51:34+00:00','关于第13号事项的通知','关于第13号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word13x','','1abac63727c3cdb4',X'28B52FFD2099C904003C6469763E3C68313EE585B3E4BA8EE7ACAC3133E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F72643133783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(44,'8cb3f7cb067ae9800c62e708897c6129','http://news.test/tenders/item/12.html','news.test',1,'2020-01-13','text/html','tenders','{}','[]',NULL,'2027-01-01T04:51:38+00:00','2027-01-01T04:51:38+00:00','2027-01-01T04:51:38+00:00','关于第12号事项的通知','关于第12号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word12x','','1abac63727c3cdb4',X'28B52FFD2099C904003C6469763E3C68313EE585B3E4BA8EE7ACAC3132E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F72643132783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(45,'e69e75c1902410eba33c6bce009b9770','http://news.test/tenders/item/13.html','news.test',1,'2020-01-14','text/html','tenders','{}','[]',NULL,'2027-01-01T04:51:38+00:00','2027-01-01T04:51:38+00:00','2027-01-01T04:51:38+00:00','关于第13号事项的通知','关于第13号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word13x','','1abac63727c3cdb4',X'28B52FFD2099C904003C6469763E3C68313EE585B3E4BA8EE7ACAC3133E58FB7E4BA8BE9A1B9E79A84E9809AE79FA53C2F68313E3C64697620636C6173733D2261727469636C65223E3C703EE59084E58D95E4BD8DEFBC9AE78EB0E5B086E69C89E585B3E4BA8BE9A1B9E9809AE79FA5E5A682E4B88BEFBC8CE8AFB7E981B5E785A7E689A7E8A18CE38082776F72643133783C2F703E3C2F6469763E3C2F6469763E',NULL,NULL,NULL);
INSERT INTO "pages" VALUES(46,'163af7928e62600c618138298ca026a0','http://news.test/bids/item/1.html','news.test',1,'2020-01-02','text/html','bids','{}','[]',NULL,'2027-01-01T04:51:42+00:00','2027-01-01T04:51:46+00:00','2027-01-01T04:51:49+00:00','关于第1号事项的通知招标公告','关于第1号事项的通知招标公告
项目编号：ZB-1
采购人：某某大学
预算金额：150万元
投标截止时间：2020年5月4日9时30分','','1abac63727c3cdb4',X'28B52FFD20D3150600B40A3C6469763E3C68313EE585B3E4BA8EE7ACAC31E58FB7E4BA8BE9A1B9E79A84E9809AE79FA5E68B9BE6A087E585ACE5918A3C2F68313E703E9BAEE7BC96E58FB7EFBC9A5A422D313C2F708787E8B4ADE4BABAEFBC9AE69F90E69F90E5A4A7E5ADA6A284E7AE97E98791E9A29DEFBC9A313530E4B887E58583E68A95E6A087E688AAE6ADA2E697B6E997B4EFBC9A32303230E5B9B435E69C8834E697A539E697B63330E588862F2F6469763E07004B13512BDC12645128127A9E45CA36CB83DA03','{"kind":"tender","number":"ZB-1","budget":1500000,"currency":"CNY","deadline":"2020-05-04T09:30:00"}','{"kind":"招标公告","number":"项目编号 … ZB-1","budget":"预算金额 … 150万元","currency":"预算金额 … 150万元","deadline":"投标截止时间:2020年5月4日9时30分"}',NULL);
INSERT INTO "pages" VALUES(47,'48c6ee18f264607c8e6c1bb095444d47','http://news.test/bids/item/2.html','news.test',1,'2020-01-03','text/html','bids','{}','[]',NULL,'2027-01-01T04:51:42+00:00','2027-01-01T04:51:42+00:00','2027-01-01T04:51:42+00:00','关于第2号事项的通知招标公告','关于第2号事项的通知招标公告
项目编号：ZB-2
采购人：某某大学
预算金额：200万元
投标截止时间：2020年5月4日9时30分','','1abac63727c3cdb4',X'28B52FFD20D3FD0500640A3C6469763E3C68313EE585B3E4BA8EE7ACAC32E58FB7E4BA8BE9A1B9E79A84E9809AE79FA5E68B9BE6A087E585ACE5918A3C2F68313E703E9BAEE7BC96E58FB7EFBC9A5A422D323C2F708787E8B4ADE4BABAEFBC9AE69F90E69F90E5A4A7E5ADA6A284E7AE97E98791E9A29DEFBC9A323030E4B887E58583E68A95E6A087E688AAE6ADA2E697B6E997B43230E5B9B435E69C8834E697A539E697B63330E588862F2F6469763E08004B13C10AD720D542E044A19ED0532C52A1591ED41E','{"kind":"tender","number":"ZB-2","budget":2000000,"currency":"CNY","deadline":"2020-05-04T09:30:00"}','{"kind":"招标公告","number":"项目编号 … ZB-2","budget":"预算金额 … 200万元","currency":"预算金额 … 200万元","deadline":"投标截止时间:2020年5月4日9时30分"}','2027-01-01T04:51:47+00:00');
INSERT INTO "pages" VALUES(48,'94a45668e184512026c85fa43de1a235','http://news.test/bids/item/3.html','news.test',1,'2020-01-04','text/html','bids','{}','[]',NULL,'2027-01-01T04:51:44+00:00','2027-01-01T04:51:44+00:00','2027-01-01T04:51:49+00:00','关于第3号事项的通知招标公告','关于第3号事项的通知招标公告
项目编号：ZB-3
采购人：某某大学
预算金额：300万元
投标截止时间：2020年5月4日9时30分','','1abac63727c3cdb4',X'28B52FFD20D3150600B40A3C6469763E3C68313EE585B3E4BA8EE7ACAC33E58FB7E4BA8BE9A1B9E79A84E9809AE79FA5E68B9BE6A087E585ACE5918A3C2F68313E703E9BAEE7BC96E58FB7EFBC9A5A422D333C2F708787E8B4ADE4BABAEFBC9AE69F90E69F90E5A4A7E5ADA6A284E7AE97E98791E9A29DEFBC9A333030E4B887E58583E68A95E6A087E688AAE6ADA2E697B6E997B4EFBC9A32303230E5B9B435E69C8834E697A539E697B63330E588862F2F6469763E07004B13512BDC12645128127A9E45CA36CB83DA03','{"kind":"tender","number":"ZB-3","budget":3000000,"currency":"CNY","deadline":"2020-05-04T09:30:00"}','{"kind":"招标公告","number":"项目编号 … ZB-3","budget":"预算金额 … 300万元","currency":"预算金额 … 300万元","deadline":"投标截止时间:2020年5月4日9时30分"}',NULL);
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
CREATE TABLE private_sites (
	"key" VARCHAR(32) NOT NULL, 
	site VARCHAR(260) NOT NULL, 
	PRIMARY KEY ("key")
);
CREATE TABLE receiver_states (
	"key" VARCHAR(32) NOT NULL, 
	send_times TEXT NOT NULL, 
	paused_until INTEGER NOT NULL, 
	problem TEXT, 
	PRIMARY KEY ("key")
);
INSERT INTO "receiver_states" VALUES('55e9ab704062614ea49975ab22149494','[]',0,'The webhook at http://hook.test answered HTTP 503.');
INSERT INTO "receiver_states" VALUES('5510b06b3ad3ca6a1268ce7a6c122a5a','[1798779104.967678,1798779108.0157933,1798779109.3326516,1798779110.2190714]',0,'The DingTalk robot at http://robot.test answered HTTP 200 with errcode 310000: keywords not in content.');
CREATE TABLE robots_files (
	"key" VARCHAR(32) NOT NULL, 
	body BLOB NOT NULL, 
	fetched_at VARCHAR(32) NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "robots_files" VALUES('ebd43b7614efa594d5d81bb31f803548',X'','2027-01-01T04:51:16+00:00');
CREATE TABLE runs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	source_id INTEGER NOT NULL, 
	crawl VARCHAR(16), 
	start TEXT, 
	max_depth INTEGER, 
	started_at VARCHAR(32) NOT NULL, 
	got_cookies BOOLEAN NOT NULL, 
	has_joined BOOLEAN, 
	ended_at VARCHAR(32), 
	ending VARCHAR(16), 
	exit_status INTEGER, 
	stored INTEGER, 
	failed INTEGER, 
	problem TEXT, 
	stats TEXT
);
INSERT INTO "runs" VALUES(1,1,'60db776788f89f0a','http://demo.test/ http://demo.test/gone',16,'2027-01-01T04:51:11+00:00',0,NULL,'2027-01-01T04:51:13+00:00','max_pages',0,5,1,NULL,'{"pages/stored":5,"pages/failed":1,"pages/new":5}');
INSERT INTO "runs" VALUES(2,2,'03640fb6bbdeb5c5','http://down.test/',16,'2027-01-01T04:51:14+00:00',0,NULL,'2027-01-01T04:51:15+00:00','failed',1,0,1,'No start page could be had.
http://down.test/: HTTP 404 Not Found','{"pages/failed":1}');
INSERT INTO "runs" VALUES(3,3,NULL,NULL,NULL,'2027-01-01T04:51:16+00:00',0,NULL,'2027-01-01T04:51:17+00:00','finished',0,4,0,NULL,'{"pages/stored":4,"requests":5,"list_pages":1}');
INSERT INTO "runs" VALUES(4,4,NULL,NULL,NULL,'2027-01-01T04:51:19+00:00',0,NULL,'2027-01-01T04:51:20+00:00','finished',0,3,0,NULL,'{"pages/stored":3,"requests":4,"list_pages":1}');
INSERT INTO "runs" VALUES(5,4,NULL,NULL,NULL,'2027-01-01T04:51:22+00:00',0,NULL,'2027-01-01T04:51:23+00:00','finished',0,3,0,NULL,'{"pages/stored":3,"requests":5,"list_pages":2}');
INSERT INTO "runs" VALUES(6,5,NULL,NULL,NULL,'2027-01-01T04:51:24+00:00',0,NULL,'2027-01-01T04:51:29+00:00','finished',0,7,0,NULL,'{"pages/stored":7,"requests":2,"list_pages":2}');
INSERT INTO "runs" VALUES(7,6,NULL,NULL,NULL,'2027-01-01T04:51:24+00:00',0,NULL,'2027-01-01T04:51:29+00:00','finished',0,7,0,NULL,'{"pages/stored":7,"requests":9,"list_pages":2}');
INSERT INTO "runs" VALUES(8,7,NULL,NULL,NULL,'2027-01-01T04:51:24+00:00',0,NULL,'2027-01-01T04:51:28+00:00','finished',0,7,0,NULL,'{"pages/stored":7,"requests":9,"list_pages":2}');
INSERT INTO "runs" VALUES(9,8,NULL,NULL,NULL,'2027-01-01T04:51:24+00:00',0,NULL,'2027-01-01T04:51:31+00:00','failed',1,5,0,'Page 2 failed: http://news.test/jobs/?page=2 gave HTTP 403 Forbidden
If the site links past its last page, have the config read its page count, or use pages.url.','{"pages/stored":5,"requests":7,"list_pages":1}');
INSERT INTO "runs" VALUES(10,5,NULL,NULL,NULL,'2027-01-01T04:51:32+00:00',0,NULL,'2027-01-01T04:51:35+00:00','finished',0,4,0,NULL,'{"pages/stored":4,"requests":6,"list_pages":2}');
INSERT INTO "runs" VALUES(11,7,NULL,NULL,NULL,'2027-01-01T04:51:32+00:00',0,NULL,'2027-01-01T04:51:33+00:00','finished',0,0,0,NULL,'{"requests":2,"list_pages":2}');
INSERT INTO "runs" VALUES(12,8,NULL,NULL,NULL,'2027-01-01T04:51:32+00:00',0,NULL,'2027-01-01T04:51:36+00:00','failed',1,5,0,'Page 2 failed: http://news.test/jobs/?page=2 gave HTTP 403 Forbidden
If the site links past its last page, have the config read its page count, or use pages.url.','{"pages/stored":5,"requests":7,"list_pages":1}');
INSERT INTO "runs" VALUES(13,5,NULL,NULL,NULL,'2027-01-01T04:51:37+00:00',0,NULL,'2027-01-01T04:51:40+00:00','finished',0,2,1,NULL,'{"pages/stored":2,"requests":5,"list_pages":2,"pages/transient_failures":1,"pages/failed":1,"rows/failing":1}');
INSERT INTO "runs" VALUES(14,6,NULL,NULL,NULL,'2027-01-01T04:51:37+00:00',0,NULL,'2027-01-01T04:51:41+00:00','failed',1,6,1,'The list''s detail pages fail, such as http://news.test/tenders/item/14.html: HTTP 500 Internal Server Error','{"pages/stored":6,"requests":4,"list_pages":3,"pages/transient_failures":1,"pages/failed":1,"rows/failing":1}');
INSERT INTO "runs" VALUES(15,9,NULL,NULL,NULL,'2027-01-01T04:51:42+00:00',0,NULL,'2027-01-01T04:51:42+00:00','finished',0,2,0,NULL,'{"pages/stored":2,"requests":3,"list_pages":1}');
INSERT INTO "runs" VALUES(16,9,NULL,NULL,NULL,'2027-01-01T04:51:44+00:00',0,NULL,'2027-01-01T04:51:44+00:00','finished',0,1,0,NULL,'{"pages/stored":1,"requests":2,"list_pages":1}');
INSERT INTO "runs" VALUES(17,9,NULL,NULL,NULL,'2027-01-01T04:51:46+00:00',0,NULL,'2027-01-01T04:51:47+00:00','finished',0,0,0,NULL,'{"requests":7,"list_pages":1,"pages/changed":1,"pages/withdrawn":1}');
INSERT INTO "runs" VALUES(18,9,NULL,NULL,NULL,'2027-01-01T04:51:49+00:00',0,NULL,'2027-01-01T04:51:50+00:00','finished',0,0,0,NULL,'{"requests":4,"list_pages":1}');
CREATE TABLE similar_files (
	id INTEGER NOT NULL, 
	sha256 VARCHAR(64) NOT NULL, 
	path TEXT, 
	picture_id INTEGER NOT NULL, 
	format VARCHAR(8) NOT NULL, 
	width INTEGER, 
	height INTEGER, 
	size INTEGER NOT NULL, 
	is_lossy BOOLEAN NOT NULL, 
	has_palette BOOLEAN NOT NULL, 
	has_transparency BOOLEAN NOT NULL, 
	fingerprint BLOB, 
	head VARCHAR(24) NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (sha256)
);
CREATE TABLE sitecrawler_store (
	identity VARCHAR(32) NOT NULL, 
	format INTEGER NOT NULL, 
	PRIMARY KEY (identity)
);
INSERT INTO "sitecrawler_store" VALUES('ccc219a578363106d75aad9e7136d48d',5);
CREATE TABLE sources (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	"key" VARCHAR(16) NOT NULL, 
	kind VARCHAR(8) NOT NULL, 
	name TEXT NOT NULL, 
	site VARCHAR(260) NOT NULL, 
	start TEXT, 
	config TEXT, 
	config_hash VARCHAR(16) NOT NULL, 
	schedule INTEGER, 
	hold VARCHAR(8), 
	due_at VARCHAR(32), 
	label TEXT, 
	options TEXT, 
	progress TEXT, 
	moved_from VARCHAR(260), 
	moved_to VARCHAR(260), 
	problem TEXT, 
	warnings TEXT NOT NULL, 
	last_success_at VARCHAR(32), 
	former_names TEXT, 
	UNIQUE ("key")
);
INSERT INTO "sources" VALUES(1,'fd913c2da45ebfba','crawl','http://demo.test/ http://demo.test/gone','demo.test','http://demo.test/ http://demo.test/gone',NULL,'93f5ba46c7090fea',NULL,NULL,NULL,NULL,'{"arguments":{"start":["http://demo.test/","http://demo.test/gone"],"max_pages":"5"},"settings":{}}','{"requests":8,"stored":5,"failed":1,"queued":2,"at":"2027-01-01T04:51:13+00:00"}',NULL,NULL,NULL,'{}','2027-01-01T04:51:13+00:00',NULL);
INSERT INTO "sources" VALUES(2,'492642e7c6cf0a75','crawl','http://down.test/','down.test','http://down.test/',NULL,'93f5ba46c7090fea',NULL,NULL,NULL,NULL,'{"arguments":{"start":["http://down.test/"]},"settings":{}}','{"requests":2,"stored":0,"failed":1,"queued":0,"at":"2027-01-01T04:51:15+00:00"}',NULL,NULL,'No start page could be had.
http://down.test/: HTTP 404 Not Found','{}',NULL,NULL);
INSERT INTO "sources" VALUES(3,'0a5442cda8aca68a','list','news','news.test','http://news.test/news/','news.yaml','61f1cd1d7245b864',NULL,NULL,NULL,NULL,'{"arguments":{},"settings":{}}',NULL,NULL,NULL,NULL,'{}','2027-01-01T04:51:17+00:00',NULL);
INSERT INTO "sources" VALUES(4,'ccebb2cd59fd3757','list','short','news.test','http://news.test/short/','short.yaml','f8ac1bd667c882fa',NULL,NULL,NULL,NULL,'{"arguments":{},"settings":{}}',NULL,NULL,NULL,NULL,'{}','2027-01-01T04:51:23+00:00',NULL);
INSERT INTO "sources" VALUES(5,'a8b7b5ce0ed3d283','list','tenders','news.test','http://news.test/tenders/','tenders.yaml','cff3e454861ab602',NULL,NULL,NULL,NULL,'{"arguments":{},"settings":{}}','{"requests":5,"stored":2,"failed":0,"pages":2,"at":"2027-01-01T04:51:39+00:00"}',NULL,NULL,NULL,'{"unfetched":"The page of 1 new row cannot be fetched so far."}','2027-01-01T04:51:40+00:00',NULL);
INSERT INTO "sources" VALUES(6,'34dde41233cdfaa5','list','mirror','news.test','http://news.test/mirror/','mirror.yaml','92576857d090676e',NULL,NULL,NULL,NULL,'{"arguments":{},"settings":{}}','{"requests":4,"stored":6,"failed":0,"pages":3,"at":"2027-01-01T04:51:40+00:00"}',NULL,NULL,'The list''s detail pages fail, such as http://news.test/tenders/item/14.html: HTTP 500 Internal Server Error','{"unfetched":"The page of 1 new row cannot be fetched so far."}','2027-01-01T04:51:29+00:00',NULL);
INSERT INTO "sources" VALUES(7,'16bb4a49fd0b4e3e','list','quiet','news.test','http://news.test/quiet/','quiet.yaml','8bbf01eec3f38394',NULL,NULL,NULL,NULL,'{"arguments":{},"settings":{}}','{"requests":9,"stored":4,"failed":0,"pages":2,"at":"2027-01-01T04:51:27+00:00"}',NULL,NULL,NULL,'{}','2027-01-01T04:51:33+00:00',NULL);
INSERT INTO "sources" VALUES(8,'689dfff4df0f000a','list','jobs','news.test','http://news.test/jobs/','jobs.yaml','b733cbd5cbf86231',NULL,NULL,NULL,NULL,'{"arguments":{},"settings":{}}','{"requests":7,"stored":2,"failed":0,"pages":1,"at":"2027-01-01T04:51:35+00:00"}',NULL,NULL,'Page 2 failed: http://news.test/jobs/?page=2 gave HTTP 403 Forbidden
If the site links past its last page, have the config read its page count, or use pages.url.','{}',NULL,NULL);
INSERT INTO "sources" VALUES(9,'1f604d1c7b907bb5','list','bids','news.test','http://news.test/bids/','bids.yaml','93d2af203313c282',NULL,NULL,NULL,NULL,'{"arguments":{},"settings":{}}','{"requests":7,"stored":0,"failed":0,"pages":1,"at":"2027-01-01T04:51:47+00:00"}',NULL,NULL,NULL,'{}','2027-01-01T04:51:50+00:00',NULL);
CREATE TABLE subscriptions (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	receiver VARCHAR(32) NOT NULL, 
	source_id INTEGER NOT NULL, 
	after_event_id INTEGER NOT NULL, 
	last_event_id INTEGER NOT NULL, 
	is_active BOOLEAN NOT NULL
);
INSERT INTO "subscriptions" VALUES(1,'55e9ab704062614ea49975ab22149494',5,4,18,1);
INSERT INTO "subscriptions" VALUES(2,'55e9ab704062614ea49975ab22149494',6,4,18,1);
INSERT INTO "subscriptions" VALUES(3,'55e9ab704062614ea49975ab22149494',7,4,18,1);
INSERT INTO "subscriptions" VALUES(4,'55e9ab704062614ea49975ab22149494',8,4,18,1);
CREATE TABLE suspects (
	"key" VARCHAR(32) NOT NULL, 
	crawl VARCHAR(16) NOT NULL, 
	site VARCHAR(260) NOT NULL, 
	evidence TEXT NOT NULL, 
	verdict VARCHAR(16) NOT NULL, 
	cause TEXT, 
	PRIMARY KEY ("key")
);
CREATE TABLE tasks (
	id INTEGER NOT NULL, 
	crawl VARCHAR(16) NOT NULL, 
	"key" VARCHAR(32) NOT NULL, 
	url TEXT NOT NULL, 
	host VARCHAR(260) NOT NULL, 
	depth INTEGER NOT NULL, 
	referrer TEXT, 
	via TEXT NOT NULL, 
	custom TEXT, 
	state VARCHAR(8) NOT NULL, 
	outcome VARCHAR(16), 
	PRIMARY KEY (id)
);
INSERT INTO "tasks" VALUES(1,'60db776788f89f0a','449ef50110db0088cfccfa9cb36173e7','http://demo.test/','demo.test',0,NULL,'[]',NULL,'done','page');
INSERT INTO "tasks" VALUES(2,'60db776788f89f0a','6dadcd5999f193d192f2b76d73195cd6','http://demo.test/gone','demo.test',0,NULL,'[]',NULL,'done','failed');
INSERT INTO "tasks" VALUES(3,'60db776788f89f0a','5621ab2478c00b24a356f797debb7a68','http://demo.test/guide/birds.html','demo.test',1,'http://demo.test/','[]',NULL,'done','page');
INSERT INTO "tasks" VALUES(4,'60db776788f89f0a','9b7bcd0a917c34a083a18d317f0195f0','http://demo.test/guide/tides.html','demo.test',1,'http://demo.test/','[]',NULL,'done','page');
INSERT INTO "tasks" VALUES(5,'60db776788f89f0a','9761e44a4301f1a117b0a2d9c6c4c878','http://demo.test/guide/visiting.html','demo.test',1,'http://demo.test/','[]',NULL,'done','page');
INSERT INTO "tasks" VALUES(6,'60db776788f89f0a','42c30ed39eadb53ad73b18460a41d709','http://demo.test/zh/','demo.test',1,'http://demo.test/','[]',NULL,'done','page');
INSERT INTO "tasks" VALUES(7,'60db776788f89f0a','5787a2fde93833dd0f1b906ae909575a','http://demo.test/zh/notice.html','demo.test',2,'http://demo.test/zh/','[]',NULL,'queued',NULL);
INSERT INTO "tasks" VALUES(8,'60db776788f89f0a','57dc0edf0cf93f116bfa0ea9f49f0fe6','http://demo.test/zh/tender.html','demo.test',2,'http://demo.test/zh/','[]',NULL,'queued',NULL);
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
INSERT INTO "versions" VALUES('449ef50110db0088cfccfa9cb36173e7','2a06a76032d8ebfc5da6d3302a17805e','cd0b09113e302693','',NULL,NULL,'2027-01-01T04:51:12+00:00','[]');
INSERT INTO "versions" VALUES('5621ab2478c00b24a356f797debb7a68','1d5c0f3101280f4f09d4cbc5eaf0c4a5','cd0b09113e302693','',NULL,NULL,'2027-01-01T04:51:13+00:00','[]');
INSERT INTO "versions" VALUES('9b7bcd0a917c34a083a18d317f0195f0','7465e7f4a04f32aa80c5a37505b41d09','cd0b09113e302693','',NULL,NULL,'2027-01-01T04:51:13+00:00','[]');
INSERT INTO "versions" VALUES('9761e44a4301f1a117b0a2d9c6c4c878','e801743ceb5d8b7505d0d82da05be6d5','cd0b09113e302693','',NULL,NULL,'2027-01-01T04:51:13+00:00','[]');
INSERT INTO "versions" VALUES('42c30ed39eadb53ad73b18460a41d709','1ea202c94ef5562afd15805703978944','cd0b09113e302693','',NULL,NULL,'2027-01-01T04:51:13+00:00','[]');
CREATE INDEX pages_by_site ON pages (site, fetched_at);
CREATE INDEX ix_suspects_crawl ON suspects (crawl);
CREATE INDEX failures_by_referrer ON failures (referrer);
CREATE INDEX ix_misfits_source_id ON misfits (source_id);
CREATE INDEX runs_by_source ON runs (source_id, id);
CREATE INDEX events_by_time ON events (at);
CREATE INDEX events_by_source ON events (source_id, id);
CREATE INDEX events_by_unread ON events (is_read, id);
CREATE INDEX ix_events_key ON events ("key");
CREATE INDEX events_by_run ON events (run_id);
CREATE UNIQUE INDEX subscriptions_by_source ON subscriptions (source_id, receiver);
CREATE INDEX deliveries_by_state ON deliveries (state, receiver);
CREATE INDEX ix_deliveries_event_id ON deliveries (event_id);
CREATE UNIQUE INDEX tasks_by_url ON tasks (crawl, "key");
CREATE INDEX tasks_to_claim ON tasks (crawl, state, host, depth);
CREATE INDEX ix_list_rows_link_key ON list_rows (link_key);
CREATE INDEX list_rows_by_run ON list_rows (run_id, first_seen);
CREATE UNIQUE INDEX list_rows_by_url ON list_rows ("key", list_id);
CREATE INDEX list_rows_due ON list_rows (list_id, due_at);
CREATE INDEX list_rows_by_title ON list_rows (title);
CREATE INDEX ix_list_rows_guid_key ON list_rows (guid_key);
CREATE INDEX ix_pictures_size ON pictures (size);
CREATE INDEX ix_similar_files_head ON similar_files (head);
CREATE INDEX ix_similar_files_picture_id ON similar_files (picture_id);
CREATE INDEX ix_images_sha256 ON images (sha256);
CREATE INDEX ix_images_replaced_by ON images (replaced_by);
CREATE INDEX ix_images_picture_id ON images (picture_id);
CREATE INDEX ix_images_own_sha256 ON images (own_sha256);
CREATE INDEX ix_page_images_link_key ON page_images (link_key);
CREATE INDEX ix_page_images_image_key ON page_images (image_key);
CREATE INDEX ix_page_images_page_key ON page_images (page_key);
CREATE INDEX ix_page_families_family ON page_families (family);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('sources',9);
INSERT INTO "sqlite_sequence" VALUES('runs',18);
INSERT INTO "sqlite_sequence" VALUES('pages',50);
INSERT INTO "sqlite_sequence" VALUES('unsorted_families',56);
INSERT INTO "sqlite_sequence" VALUES('outbox',60);
INSERT INTO "sqlite_sequence" VALUES('events',21);
INSERT INTO "sqlite_sequence" VALUES('list_rows',59);
INSERT INTO "sqlite_sequence" VALUES('subscriptions',4);
INSERT INTO "sqlite_sequence" VALUES('alerts',1);
COMMIT;
PRAGMA user_version = 5;
