BEGIN TRANSACTION;
CREATE TABLE announcements (
	row_id INTEGER NOT NULL, 
	"key" VARCHAR(32) NOT NULL, 
	state VARCHAR(8) NOT NULL, 
	setbacks INTEGER NOT NULL, 
	PRIMARY KEY (row_id)
);
INSERT INTO "announcements" VALUES(38,'e8a1c2a4eea9537742bfb9e1ca7f63bc','doubtful',0);
INSERT INTO "announcements" VALUES(39,'b547df9945e1d6fee28cdbae7e56c609','doubtful',0);
INSERT INTO "announcements" VALUES(40,'0041e63ee13a473bf937dfbbc328f8a1','doubtful',0);
INSERT INTO "announcements" VALUES(41,'82c5c9e584500d6a79c87825de4736a4','doubtful',0);
INSERT INTO "announcements" VALUES(42,'5b1507ef2308674fca4b55850420353c','doubtful',0);
INSERT INTO "announcements" VALUES(43,'85a90598eec3562a4fb8606bc7423aa8','sent',0);
INSERT INTO "announcements" VALUES(44,'63ddfcb5617bfc434abd681b3a3d8bac','news',1);
INSERT INTO "announcements" VALUES(45,'6926face1eaaba749bbb4714d111200e','sent',0);
INSERT INTO "announcements" VALUES(46,'40e565f05da9d9eeb33516d8d2e750a4','sent',0);
INSERT INTO "announcements" VALUES(47,'6a5a995507416187ba048c8b2083c537','news',0);
INSERT INTO "announcements" VALUES(48,'e69e75c1902410eba33c6bce009b9770','news',0);
INSERT INTO "announcements" VALUES(49,'8cb3f7cb067ae9800c62e708897c6129','news',0);
INSERT INTO "announcements" VALUES(51,'63ddfcb5617bfc434abd681b3a3d8bac','news',0);
INSERT INTO "announcements" VALUES(52,'6a5a995507416187ba048c8b2083c537','news',0);
INSERT INTO "announcements" VALUES(53,'e69e75c1902410eba33c6bce009b9770','news',0);
INSERT INTO "announcements" VALUES(54,'8cb3f7cb067ae9800c62e708897c6129','news',0);
CREATE TABLE baselines (
	list_id INTEGER NOT NULL, 
	recipe VARCHAR(16) NOT NULL, 
	PRIMARY KEY (list_id)
);
INSERT INTO "baselines" VALUES(2,'090f4128b1f6182a');
INSERT INTO "baselines" VALUES(3,'8d8115731201b3b2');
INSERT INTO "baselines" VALUES(4,'8c8db410657244d7');
INSERT INTO "baselines" VALUES(5,'7fa03af8cf691060');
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
INSERT INTO "failures" VALUES('bc9b397ca2cbfc93c6d508acb31ebde5','0f75d9a8ca7e0276','http://news.test/jobs/?page=2','news.test','Page 2 failed: http://news.test/jobs/?page=2 gave HTTP 403 Forbidden
If the site links past its last page, have the config read its count of pages, or use pages.url.',403,1,NULL);
INSERT INTO "failures" VALUES('6a5a995507416187ba048c8b2083c537','dc1b10b2e3cda64a','http://news.test/tenders/item/14.html','news.test','HTTP 500 Internal Server Error',500,1,'http://news.test/mirror/');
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
INSERT INTO "index_stamps" VALUES('d3832eb85ce73ff61223f03401065702');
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
INSERT INTO "list_rows" VALUES(1,1,'8829d0c1e4eb1c0aa1f628254be1a1d1','http://news.test/news/item/7.html','news.test','关于第7号事项的通知','2020-01-08','{}','http://news.test/news/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:11+00:00','2026-12-31T20:36:11+00:00');
INSERT INTO "list_rows" VALUES(2,1,'0abf7642fce21e55d60c1bf29240a806','http://news.test/news/item/6.html','news.test','关于第6号事项的通知','2020-01-07','{}','http://news.test/news/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:11+00:00','2026-12-31T20:36:11+00:00');
INSERT INTO "list_rows" VALUES(3,1,'19910d67156b7907f050aa7cc1b323b6','http://news.test/news/item/5.html','news.test','关于第5号事项的通知','2020-01-06','{}','http://news.test/news/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:11+00:00','2026-12-31T20:36:11+00:00');
INSERT INTO "list_rows" VALUES(4,1,'cef7f2085859e0ea6800c812852f354f','http://news.test/news/item/4.html','news.test','关于第4号事项的通知','2020-01-05','{}','http://news.test/news/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:11+00:00','2026-12-31T20:36:11+00:00');
INSERT INTO "list_rows" VALUES(5,1,'ddf3a1d898fb7e757c7a038b5079852d','http://news.test/news/item/3.html','news.test','关于第3号事项的通知','2020-01-04','{}','http://news.test/news/','pending',0,NULL,'','',NULL,'2026-12-31T20:36:11+00:00',NULL);
INSERT INTO "list_rows" VALUES(6,2,'ed869492d4572c8871572e48cc519623','http://news.test/short/item/3.html','news.test','关于第3号事项的通知','2020-01-04','{}','http://news.test/short/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:13+00:00','2026-12-31T20:36:14+00:00');
INSERT INTO "list_rows" VALUES(7,2,'3dbfb98095105e58de15886758afb9b0','http://news.test/short/item/2.html','news.test','关于第2号事项的通知','2020-01-03','{}','http://news.test/short/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:13+00:00','2026-12-31T20:36:14+00:00');
INSERT INTO "list_rows" VALUES(8,2,'635569404b54981c736de0c7f1d01c23','http://news.test/short/item/1.html','news.test','关于第1号事项的通知','2020-01-02','{}','http://news.test/short/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:13+00:00','2026-12-31T20:36:14+00:00');
INSERT INTO "list_rows" VALUES(9,2,'5e2f83689d7d4c8770bb8f1d781c7644','http://news.test/short/item/6.html','news.test','关于第6号事项的通知','2020-01-07','{}','http://news.test/short/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:18+00:00','2026-12-31T20:36:19+00:00');
INSERT INTO "list_rows" VALUES(10,2,'38bd2904a4ff9d45f49ecdcd2be449e0','http://news.test/short/item/5.html','news.test','关于第5号事项的通知','2020-01-06','{}','http://news.test/short/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:18+00:00','2026-12-31T20:36:19+00:00');
INSERT INTO "list_rows" VALUES(11,2,'7314f118121f1f176706b36fbd15601f','http://news.test/short/item/4.html','news.test','关于第4号事项的通知','2020-01-05','{}','http://news.test/short/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:18+00:00','2026-12-31T20:36:19+00:00');
INSERT INTO "list_rows" VALUES(12,6,'51233f3840e0ecc8f6aeb35de9e5e3e7','http://news.test/jobs/item/7.html','news.test','关于第7号事项的通知','2020-01-08','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:28+00:00');
INSERT INTO "list_rows" VALUES(13,6,'5f4093d88def6ac305fc9c207ab00dd1','http://news.test/jobs/item/6.html','news.test','关于第6号事项的通知','2020-01-07','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:28+00:00');
INSERT INTO "list_rows" VALUES(14,6,'94763f892a6a8870aa2bbea1d191bb52','http://news.test/jobs/item/5.html','news.test','关于第5号事项的通知','2020-01-06','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:28+00:00');
INSERT INTO "list_rows" VALUES(15,6,'bf2154dd225cd66517c49427fddf8301','http://news.test/jobs/item/4.html','news.test','关于第4号事项的通知','2020-01-05','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:28+00:00');
INSERT INTO "list_rows" VALUES(16,6,'dae4989dfb24151b65cfc20de959fb6e','http://news.test/jobs/item/3.html','news.test','关于第3号事项的通知','2020-01-04','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:29+00:00');
INSERT INTO "list_rows" VALUES(17,5,'80e5721ae48305a5b1d9a9d598ec5725','http://news.test/quiet/item/7.html','news.test','关于第7号事项的通知','2020-01-08','{}','http://news.test/quiet/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:26+00:00');
INSERT INTO "list_rows" VALUES(18,5,'f5f1ac4658cef4ce714da9b8ae884fb1','http://news.test/quiet/item/6.html','news.test','关于第6号事项的通知','2020-01-07','{}','http://news.test/quiet/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:26+00:00');
INSERT INTO "list_rows" VALUES(19,5,'0794c28f5fce9ba118c9c190fafa7bbc','http://news.test/quiet/item/5.html','news.test','关于第5号事项的通知','2020-01-06','{}','http://news.test/quiet/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:26+00:00');
INSERT INTO "list_rows" VALUES(20,5,'a9473fd8168ffebbadefd3f0a06f2abd','http://news.test/quiet/item/4.html','news.test','关于第4号事项的通知','2020-01-05','{}','http://news.test/quiet/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:27+00:00');
INSERT INTO "list_rows" VALUES(21,5,'14f23abe1bb43ccf4a9035358740348d','http://news.test/quiet/item/3.html','news.test','关于第3号事项的通知','2020-01-04','{}','http://news.test/quiet/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:27+00:00');
INSERT INTO "list_rows" VALUES(22,4,'fd66b86beeffbbdae9cfb4ca5865624c','http://news.test/tenders/item/7.html','news.test','关于第7号事项的通知','2020-01-08','{}','http://news.test/mirror/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:25+00:00');
INSERT INTO "list_rows" VALUES(23,4,'3963af91ae8635ce918aaa5247480a2d','http://news.test/tenders/item/6.html','news.test','关于第6号事项的通知','2020-01-07','{}','http://news.test/mirror/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:25+00:00');
INSERT INTO "list_rows" VALUES(24,4,'5c464b5edb724b74c5a6e6c3326a9bd3','http://news.test/tenders/item/5.html','news.test','关于第5号事项的通知','2020-01-06','{}','http://news.test/mirror/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:25+00:00');
INSERT INTO "list_rows" VALUES(25,4,'b504d2084c68c58c68a8a094e0942f15','http://news.test/tenders/item/4.html','news.test','关于第4号事项的通知','2020-01-05','{}','http://news.test/mirror/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:24+00:00');
INSERT INTO "list_rows" VALUES(26,4,'53a113271d81d0659a5c13aad63c1ffa','http://news.test/tenders/item/3.html','news.test','关于第3号事项的通知','2020-01-04','{}','http://news.test/mirror/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:24+00:00');
INSERT INTO "list_rows" VALUES(27,3,'fd66b86beeffbbdae9cfb4ca5865624c','http://news.test/tenders/item/7.html','news.test','关于第7号事项的通知','2020-01-08','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:25+00:00');
INSERT INTO "list_rows" VALUES(28,3,'3963af91ae8635ce918aaa5247480a2d','http://news.test/tenders/item/6.html','news.test','关于第6号事项的通知','2020-01-07','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:25+00:00');
INSERT INTO "list_rows" VALUES(29,3,'5c464b5edb724b74c5a6e6c3326a9bd3','http://news.test/tenders/item/5.html','news.test','关于第5号事项的通知','2020-01-06','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:25+00:00');
INSERT INTO "list_rows" VALUES(30,3,'b504d2084c68c58c68a8a094e0942f15','http://news.test/tenders/item/4.html','news.test','关于第4号事项的通知','2020-01-05','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:24+00:00');
INSERT INTO "list_rows" VALUES(31,3,'53a113271d81d0659a5c13aad63c1ffa','http://news.test/tenders/item/3.html','news.test','关于第3号事项的通知','2020-01-04','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:24+00:00');
INSERT INTO "list_rows" VALUES(32,4,'9719c9c71954c0922c3bcc5b8aa19424','http://news.test/tenders/item/2.html','news.test','关于第2号事项的通知','2020-01-03','{}','http://news.test/mirror/?page=2','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:25+00:00');
INSERT INTO "list_rows" VALUES(33,4,'297ffa5e4a941e61ca3a5c0a7fabce59','http://news.test/tenders/item/1.html','news.test','关于第1号事项的通知','2020-01-02','{}','http://news.test/mirror/?page=2','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:26+00:00');
INSERT INTO "list_rows" VALUES(34,5,'7283c5e049ac6a1523857c6d874aaf14','http://news.test/quiet/item/2.html','news.test','关于第2号事项的通知','2020-01-03','{}','http://news.test/quiet/?page=2','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:27+00:00');
INSERT INTO "list_rows" VALUES(35,5,'2f2cbf1741f7dfcfbcfe62c4f3108864','http://news.test/quiet/item/1.html','news.test','关于第1号事项的通知','2020-01-02','{}','http://news.test/quiet/?page=2','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:27+00:00');
INSERT INTO "list_rows" VALUES(36,3,'9719c9c71954c0922c3bcc5b8aa19424','http://news.test/tenders/item/2.html','news.test','关于第2号事项的通知','2020-01-03','{}','http://news.test/tenders/?page=2','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:24+00:00','2026-12-31T20:36:25+00:00');
INSERT INTO "list_rows" VALUES(37,3,'297ffa5e4a941e61ca3a5c0a7fabce59','http://news.test/tenders/item/1.html','news.test','关于第1号事项的通知','2020-01-02','{}','http://news.test/tenders/?page=2','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:24+00:00','2026-12-31T20:36:26+00:00');
INSERT INTO "list_rows" VALUES(38,6,'e8a1c2a4eea9537742bfb9e1ca7f63bc','http://news.test/jobs/item/13.html','news.test','关于第13号事项的通知','2020-01-14','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:31+00:00','2026-12-31T20:36:35+00:00');
INSERT INTO "list_rows" VALUES(39,6,'b547df9945e1d6fee28cdbae7e56c609','http://news.test/jobs/item/12.html','news.test','关于第12号事项的通知','2020-01-13','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:31+00:00','2026-12-31T20:36:34+00:00');
INSERT INTO "list_rows" VALUES(40,6,'0041e63ee13a473bf937dfbbc328f8a1','http://news.test/jobs/item/11.html','news.test','关于第11号事项的通知','2020-01-12','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:31+00:00','2026-12-31T20:36:34+00:00');
INSERT INTO "list_rows" VALUES(41,6,'82c5c9e584500d6a79c87825de4736a4','http://news.test/jobs/item/10.html','news.test','关于第10号事项的通知','2020-01-11','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:31+00:00','2026-12-31T20:36:34+00:00');
INSERT INTO "list_rows" VALUES(42,6,'5b1507ef2308674fca4b55850420353c','http://news.test/jobs/item/9.html','news.test','关于第9号事项的通知','2020-01-10','{}','http://news.test/jobs/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:31+00:00','2026-12-31T20:36:34+00:00');
INSERT INTO "list_rows" VALUES(43,3,'85a90598eec3562a4fb8606bc7423aa8','http://news.test/tenders/item/11.html','news.test','关于第11号事项的通知','2020-01-12','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:31+00:00','2026-12-31T20:36:33+00:00');
INSERT INTO "list_rows" VALUES(44,3,'63ddfcb5617bfc434abd681b3a3d8bac','http://news.test/tenders/item/10.html','news.test','关于第10号事项的通知','2020-01-11','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:31+00:00','2026-12-31T20:36:33+00:00');
INSERT INTO "list_rows" VALUES(45,3,'6926face1eaaba749bbb4714d111200e','http://news.test/tenders/item/9.html','news.test','关于第9号事项的通知','2020-01-10','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:31+00:00','2026-12-31T20:36:33+00:00');
INSERT INTO "list_rows" VALUES(46,3,'40e565f05da9d9eeb33516d8d2e750a4','http://news.test/tenders/item/8.html','news.test','关于第8号事项的通知','2020-01-09','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:31+00:00','2026-12-31T20:36:32+00:00');
INSERT INTO "list_rows" VALUES(47,4,'6a5a995507416187ba048c8b2083c537','http://news.test/tenders/item/14.html','news.test','关于第14号事项的通知','2020-01-15','{}','http://news.test/mirror/','failed',1,'HTTP 500 Internal Server Error','2026-12-31T20:36:40+00:00','',NULL,'2026-12-31T20:36:37+00:00',NULL);
INSERT INTO "list_rows" VALUES(48,4,'e69e75c1902410eba33c6bce009b9770','http://news.test/tenders/item/13.html','news.test','关于第13号事项的通知','2020-01-14','{}','http://news.test/mirror/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:37+00:00','2026-12-31T20:36:39+00:00');
INSERT INTO "list_rows" VALUES(49,4,'8cb3f7cb067ae9800c62e708897c6129','http://news.test/tenders/item/12.html','news.test','关于第12号事项的通知','2020-01-13','{}','http://news.test/mirror/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:37+00:00','2026-12-31T20:36:39+00:00');
INSERT INTO "list_rows" VALUES(50,4,'85a90598eec3562a4fb8606bc7423aa8','http://news.test/tenders/item/11.html','news.test','关于第11号事项的通知','2020-01-12','{}','http://news.test/mirror/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:37+00:00','2026-12-31T20:36:39+00:00');
INSERT INTO "list_rows" VALUES(51,4,'63ddfcb5617bfc434abd681b3a3d8bac','http://news.test/tenders/item/10.html','news.test','关于第10号事项的通知','2020-01-11','{}','http://news.test/mirror/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:37+00:00','2026-12-31T20:36:39+00:00');
INSERT INTO "list_rows" VALUES(52,3,'6a5a995507416187ba048c8b2083c537','http://news.test/tenders/item/14.html','news.test','关于第14号事项的通知','2020-01-15','{}','http://news.test/tenders/','failed',1,'HTTP 500 Internal Server Error','2026-12-31T20:36:39+00:00','',NULL,'2026-12-31T20:36:37+00:00',NULL);
INSERT INTO "list_rows" VALUES(53,3,'e69e75c1902410eba33c6bce009b9770','http://news.test/tenders/item/13.html','news.test','关于第13号事项的通知','2020-01-14','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:37+00:00','2026-12-31T20:36:38+00:00');
INSERT INTO "list_rows" VALUES(54,3,'8cb3f7cb067ae9800c62e708897c6129','http://news.test/tenders/item/12.html','news.test','关于第12号事项的通知','2020-01-13','{}','http://news.test/tenders/','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:37+00:00','2026-12-31T20:36:38+00:00');
INSERT INTO "list_rows" VALUES(55,4,'6926face1eaaba749bbb4714d111200e','http://news.test/tenders/item/9.html','news.test','关于第9号事项的通知','2020-01-10','{}','http://news.test/mirror/?page=2','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:38+00:00','2026-12-31T20:36:39+00:00');
INSERT INTO "list_rows" VALUES(56,4,'40e565f05da9d9eeb33516d8d2e750a4','http://news.test/tenders/item/8.html','news.test','关于第8号事项的通知','2020-01-09','{}','http://news.test/mirror/?page=2','stored',1,NULL,NULL,'documents row text',NULL,'2026-12-31T20:36:38+00:00','2026-12-31T20:36:39+00:00');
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
INSERT INTO "lists" VALUES(1,'025aaedb00ee443b','news','news.test','59b9325633d8471b',0,0,NULL,NULL,0,'2026-12-31T20:36:10+00:00','2026-12-31T20:36:11+00:00',NULL);
INSERT INTO "lists" VALUES(2,'6cfd2648bb2d317b','short','news.test','090f4128b1f6182a',11,0,'2026-12-31T20:36:18+00:00',NULL,0,'2026-12-31T20:36:18+00:00','2026-12-31T20:36:19+00:00',NULL);
INSERT INTO "lists" VALUES(3,'818d5318db4d2e54','tenders','news.test','8d8115731201b3b2',54,0,'2026-12-31T20:36:24+00:00',NULL,0,'2026-12-31T20:36:37+00:00','2026-12-31T20:36:39+00:00',NULL);
INSERT INTO "lists" VALUES(4,'dc1b10b2e3cda64a','mirror','news.test','8c8db410657244d7',56,0,'2026-12-31T20:36:23+00:00',NULL,0,'2026-12-31T20:36:37+00:00','2026-12-31T20:36:40+00:00',NULL);
INSERT INTO "lists" VALUES(5,'c332b74bea4c7db4','quiet','news.test','7fa03af8cf691060',35,0,'2026-12-31T20:36:23+00:00',NULL,0,'2026-12-31T20:36:31+00:00','2026-12-31T20:36:32+00:00',NULL);
INSERT INTO "lists" VALUES(6,'0f75d9a8ca7e0276','jobs','news.test','570bdf930970a94d',0,0,NULL,NULL,0,'2026-12-31T20:36:31+00:00',NULL,'Page 2 failed: http://news.test/jobs/?page=2 gave HTTP 403 Forbidden
If the site links past its last page, have the config read its count of pages, or use pages.url.');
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
INSERT INTO "page_families" VALUES('53a113271d81d0659a5c13aad63c1ffa','c651a5e59382b2cf1c1e944543b60b79',NULL);
INSERT INTO "page_families" VALUES('b504d2084c68c58c68a8a094e0942f15','de2d348eb7834dd5721b8cd1b62bdaa3',NULL);
INSERT INTO "page_families" VALUES('5c464b5edb724b74c5a6e6c3326a9bd3','8a4988cabb484f6b604f72faab0ecd74',NULL);
INSERT INTO "page_families" VALUES('3963af91ae8635ce918aaa5247480a2d','3924f650ec31e62dd7da56b7a6ee5804',NULL);
INSERT INTO "page_families" VALUES('fd66b86beeffbbdae9cfb4ca5865624c','1b5ecfdefe9b7d0ae5f6a4e670165b4f',NULL);
INSERT INTO "page_families" VALUES('9719c9c71954c0922c3bcc5b8aa19424','1ca8dbf144ff6570388faf18548aef0f',NULL);
INSERT INTO "page_families" VALUES('297ffa5e4a941e61ca3a5c0a7fabce59','959bce1cdc987f759487d1dc5569dae7',NULL);
INSERT INTO "page_families" VALUES('80e5721ae48305a5b1d9a9d598ec5725','1b5ecfdefe9b7d0ae5f6a4e670165b4f',NULL);
INSERT INTO "page_families" VALUES('f5f1ac4658cef4ce714da9b8ae884fb1','3924f650ec31e62dd7da56b7a6ee5804',NULL);
INSERT INTO "page_families" VALUES('0794c28f5fce9ba118c9c190fafa7bbc','8a4988cabb484f6b604f72faab0ecd74',NULL);
INSERT INTO "page_families" VALUES('a9473fd8168ffebbadefd3f0a06f2abd','de2d348eb7834dd5721b8cd1b62bdaa3',NULL);
INSERT INTO "page_families" VALUES('14f23abe1bb43ccf4a9035358740348d','c651a5e59382b2cf1c1e944543b60b79',NULL);
INSERT INTO "page_families" VALUES('7283c5e049ac6a1523857c6d874aaf14','1ca8dbf144ff6570388faf18548aef0f',NULL);
INSERT INTO "page_families" VALUES('2f2cbf1741f7dfcfbcfe62c4f3108864','959bce1cdc987f759487d1dc5569dae7',NULL);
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
INSERT INTO "pages" VALUES(1,'449ef50110db0088cfccfa9cb36173e7','http://demo.test/','demo.test',0,NULL,'text/html',NULL,'{}','[]',NULL,'2026-12-31T20:36:05+00:00','2026-12-31T20:36:05+00:00','2026-12-31T20:36:05+00:00','Heron Bay Wetland Reserve','Heron Bay Wetland Reserve
Heron Bay is four square kilometres of mudflat, reed bed and salt marsh at the mouth of a slow river. Entry is free, and the gates are open from dawn to dusk.
Read about the birds and the tides, or plan a visit.','Home · Birds · Tides · Visiting · 中文
Heron Bay is made up, for the sitecrawler demo.');
INSERT INTO "pages" VALUES(2,'5621ab2478c00b24a356f797debb7a68','http://demo.test/guide/birds.html','demo.test',1,'2026-03-12','text/html',NULL,'{}','[]',NULL,'2026-12-31T20:36:06+00:00','2026-12-31T20:36:06+00:00','2026-12-31T20:36:06+00:00','Migrating birds','Migrating birds
Published 12 March 2026
Forty thousand shorebirds migrate through the bay each spring. They rest for about three weeks, and nearly double their weight on the worms and clams of the mudflat.
The grey heron stays all year. The black-faced spoonbill (黑脸琵鹭) arrives in November and leaves in April.','Home · Birds · Tides · Visiting · 中文
Heron Bay is made up, for the sitecrawler demo.');
INSERT INTO "pages" VALUES(3,'9b7bcd0a917c34a083a18d317f0195f0','http://demo.test/guide/tides.html','demo.test',1,NULL,'text/html',NULL,'{}','[]',NULL,'2026-12-31T20:36:06+00:00','2026-12-31T20:36:06+00:00','2026-12-31T20:36:06+00:00','Tides and when to come','Tides and when to come
The bay has two high tides a day. Come two hours before high tide, when the rising water pushes the feeding birds towards the hides.
Never walk out on the mudflat. The tide returns faster than anyone can wade.','Home · Birds · Tides · Visiting · 中文
Heron Bay is made up, for the sitecrawler demo.');
INSERT INTO "pages" VALUES(4,'9761e44a4301f1a117b0a2d9c6c4c878','http://demo.test/guide/visiting.html','demo.test',1,NULL,'text/html',NULL,'{}','[]',NULL,'2026-12-31T20:36:06+00:00','2026-12-31T20:36:06+00:00','2026-12-31T20:36:06+00:00','Planning a visit','Planning a visit
Bus 14 stops at the north gate. A level boardwalk of two kilometres joins the three hides, and the visitor centre lends binoculars.
Dogs and drones must stay outside. During the spring migration the east hide is kept for the bird count.','Home · Birds · Tides · Visiting · 中文
Heron Bay is made up, for the sitecrawler demo.');
INSERT INTO "pages" VALUES(5,'42c30ed39eadb53ad73b18460a41d709','http://demo.test/zh/','demo.test',1,NULL,'text/html',NULL,'{}','[]',NULL,'2026-12-31T20:36:07+00:00','2026-12-31T20:36:07+00:00','2026-12-31T20:36:07+00:00','鹭湾湿地保护区','鹭湾湿地保护区
鹭湾位于河口，由滩涂、芦苇荡和盐沼组成，面积约四平方公里，全年免费开放。
关于候鸟迁徙期间关闭东观鸟屋的通知
木栈道维修工程招标公告','首页 · 通知 · 招标 · English
鹭湾是虚构的地方，仅供 sitecrawler 演示。');
INSERT INTO "pages" VALUES(6,'cef7f2085859e0ea6800c812852f354f','http://news.test/news/item/4.html','news.test',1,'2020-01-05','text/html','news','{}','[]',NULL,'2026-12-31T20:36:11+00:00','2026-12-31T20:36:11+00:00','2026-12-31T20:36:11+00:00','关于第4号事项的通知','关于第4号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word4x','');
INSERT INTO "pages" VALUES(7,'19910d67156b7907f050aa7cc1b323b6','http://news.test/news/item/5.html','news.test',1,'2020-01-06','text/html','news','{}','[]',NULL,'2026-12-31T20:36:11+00:00','2026-12-31T20:36:11+00:00','2026-12-31T20:36:11+00:00','关于第5号事项的通知','关于第5号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word5x','');
INSERT INTO "pages" VALUES(8,'0abf7642fce21e55d60c1bf29240a806','http://news.test/news/item/6.html','news.test',1,'2020-01-07','text/html','news','{}','[]',NULL,'2026-12-31T20:36:11+00:00','2026-12-31T20:36:11+00:00','2026-12-31T20:36:11+00:00','关于第6号事项的通知','关于第6号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word6x','');
INSERT INTO "pages" VALUES(9,'8829d0c1e4eb1c0aa1f628254be1a1d1','http://news.test/news/item/7.html','news.test',1,'2020-01-08','text/html','news','{}','[]',NULL,'2026-12-31T20:36:11+00:00','2026-12-31T20:36:11+00:00','2026-12-31T20:36:11+00:00','关于第7号事项的通知','关于第7号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word7x','');
INSERT INTO "pages" VALUES(10,'635569404b54981c736de0c7f1d01c23','http://news.test/short/item/1.html','news.test',1,'2020-01-02','text/html','short','{}','[]',NULL,'2026-12-31T20:36:14+00:00','2026-12-31T20:36:14+00:00','2026-12-31T20:36:14+00:00','关于第1号事项的通知','关于第1号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word1x','');
INSERT INTO "pages" VALUES(11,'3dbfb98095105e58de15886758afb9b0','http://news.test/short/item/2.html','news.test',1,'2020-01-03','text/html','short','{}','[]',NULL,'2026-12-31T20:36:13+00:00','2026-12-31T20:36:13+00:00','2026-12-31T20:36:13+00:00','关于第2号事项的通知','关于第2号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word2x','');
INSERT INTO "pages" VALUES(12,'ed869492d4572c8871572e48cc519623','http://news.test/short/item/3.html','news.test',1,'2020-01-04','text/html','short','{}','[]',NULL,'2026-12-31T20:36:13+00:00','2026-12-31T20:36:13+00:00','2026-12-31T20:36:13+00:00','关于第3号事项的通知','关于第3号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word3x','');
INSERT INTO "pages" VALUES(13,'7314f118121f1f176706b36fbd15601f','http://news.test/short/item/4.html','news.test',1,'2020-01-05','text/html','short','{}','[]',NULL,'2026-12-31T20:36:18+00:00','2026-12-31T20:36:18+00:00','2026-12-31T20:36:18+00:00','关于第4号事项的通知','关于第4号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word4x','');
INSERT INTO "pages" VALUES(14,'38bd2904a4ff9d45f49ecdcd2be449e0','http://news.test/short/item/5.html','news.test',1,'2020-01-06','text/html','short','{}','[]',NULL,'2026-12-31T20:36:18+00:00','2026-12-31T20:36:18+00:00','2026-12-31T20:36:18+00:00','关于第5号事项的通知','关于第5号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word5x','');
INSERT INTO "pages" VALUES(15,'5e2f83689d7d4c8770bb8f1d781c7644','http://news.test/short/item/6.html','news.test',1,'2020-01-07','text/html','short','{}','[]',NULL,'2026-12-31T20:36:18+00:00','2026-12-31T20:36:18+00:00','2026-12-31T20:36:18+00:00','关于第6号事项的通知','关于第6号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word6x','');
INSERT INTO "pages" VALUES(16,'53a113271d81d0659a5c13aad63c1ffa','http://news.test/tenders/item/3.html','news.test',1,'2020-01-04','text/html','mirror','{}','[]',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','关于第3号事项的通知','关于第3号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word3x','');
INSERT INTO "pages" VALUES(17,'b504d2084c68c58c68a8a094e0942f15','http://news.test/tenders/item/4.html','news.test',1,'2020-01-05','text/html','mirror','{}','[]',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','关于第4号事项的通知','关于第4号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word4x','');
INSERT INTO "pages" VALUES(18,'5c464b5edb724b74c5a6e6c3326a9bd3','http://news.test/tenders/item/5.html','news.test',1,'2020-01-06','text/html','mirror','{}','[]',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','关于第5号事项的通知','关于第5号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word5x','');
INSERT INTO "pages" VALUES(19,'3963af91ae8635ce918aaa5247480a2d','http://news.test/tenders/item/6.html','news.test',1,'2020-01-07','text/html','mirror','{}','[]',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','关于第6号事项的通知','关于第6号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word6x','');
INSERT INTO "pages" VALUES(20,'fd66b86beeffbbdae9cfb4ca5865624c','http://news.test/tenders/item/7.html','news.test',1,'2020-01-08','text/html','mirror','{}','[]',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','关于第7号事项的通知','关于第7号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word7x','');
INSERT INTO "pages" VALUES(21,'9719c9c71954c0922c3bcc5b8aa19424','http://news.test/tenders/item/2.html','news.test',1,'2020-01-03','text/html','mirror','{}','[]',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','关于第2号事项的通知','关于第2号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word2x','');
INSERT INTO "pages" VALUES(22,'297ffa5e4a941e61ca3a5c0a7fabce59','http://news.test/tenders/item/1.html','news.test',1,'2020-01-02','text/html','mirror','{}','[]',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','关于第1号事项的通知','关于第1号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word1x','');
INSERT INTO "pages" VALUES(23,'80e5721ae48305a5b1d9a9d598ec5725','http://news.test/quiet/item/7.html','news.test',1,'2020-01-08','text/html','quiet','{}','[]',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','关于第7号事项的通知','关于第7号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word7x','');
INSERT INTO "pages" VALUES(24,'f5f1ac4658cef4ce714da9b8ae884fb1','http://news.test/quiet/item/6.html','news.test',1,'2020-01-07','text/html','quiet','{}','[]',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','关于第6号事项的通知','关于第6号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word6x','');
INSERT INTO "pages" VALUES(25,'0794c28f5fce9ba118c9c190fafa7bbc','http://news.test/quiet/item/5.html','news.test',1,'2020-01-06','text/html','quiet','{}','[]',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','关于第5号事项的通知','关于第5号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word5x','');
INSERT INTO "pages" VALUES(26,'a9473fd8168ffebbadefd3f0a06f2abd','http://news.test/quiet/item/4.html','news.test',1,'2020-01-05','text/html','quiet','{}','[]',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','关于第4号事项的通知','关于第4号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word4x','');
INSERT INTO "pages" VALUES(27,'14f23abe1bb43ccf4a9035358740348d','http://news.test/quiet/item/3.html','news.test',1,'2020-01-04','text/html','quiet','{}','[]',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','关于第3号事项的通知','关于第3号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word3x','');
INSERT INTO "pages" VALUES(28,'7283c5e049ac6a1523857c6d874aaf14','http://news.test/quiet/item/2.html','news.test',1,'2020-01-03','text/html','quiet','{}','[]',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','关于第2号事项的通知','关于第2号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word2x','');
INSERT INTO "pages" VALUES(29,'2f2cbf1741f7dfcfbcfe62c4f3108864','http://news.test/quiet/item/1.html','news.test',1,'2020-01-02','text/html','quiet','{}','[]',NULL,'2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','2026-12-31T20:36:23+00:00','关于第1号事项的通知','关于第1号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word1x','');
INSERT INTO "pages" VALUES(30,'51233f3840e0ecc8f6aeb35de9e5e3e7','http://news.test/jobs/item/7.html','news.test',1,'2020-01-08','text/html','jobs','{}','[]',NULL,'2026-12-31T20:36:24+00:00','2026-12-31T20:36:24+00:00','2026-12-31T20:36:24+00:00','关于第7号事项的通知','关于第7号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word7x','');
INSERT INTO "pages" VALUES(31,'5f4093d88def6ac305fc9c207ab00dd1','http://news.test/jobs/item/6.html','news.test',1,'2020-01-07','text/html','jobs','{}','[]',NULL,'2026-12-31T20:36:24+00:00','2026-12-31T20:36:24+00:00','2026-12-31T20:36:24+00:00','关于第6号事项的通知','关于第6号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word6x','');
INSERT INTO "pages" VALUES(32,'94763f892a6a8870aa2bbea1d191bb52','http://news.test/jobs/item/5.html','news.test',1,'2020-01-06','text/html','jobs','{}','[]',NULL,'2026-12-31T20:36:24+00:00','2026-12-31T20:36:24+00:00','2026-12-31T20:36:24+00:00','关于第5号事项的通知','关于第5号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word5x','');
INSERT INTO "pages" VALUES(33,'bf2154dd225cd66517c49427fddf8301','http://news.test/jobs/item/4.html','news.test',1,'2020-01-05','text/html','jobs','{}','[]',NULL,'2026-12-31T20:36:24+00:00','2026-12-31T20:36:24+00:00','2026-12-31T20:36:24+00:00','关于第4号事项的通知','关于第4号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word4x','');
INSERT INTO "pages" VALUES(34,'dae4989dfb24151b65cfc20de959fb6e','http://news.test/jobs/item/3.html','news.test',1,'2020-01-04','text/html','jobs','{}','[]',NULL,'2026-12-31T20:36:24+00:00','2026-12-31T20:36:24+00:00','2026-12-31T20:36:24+00:00','关于第3号事项的通知','关于第3号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word3x','');
INSERT INTO "pages" VALUES(35,'40e565f05da9d9eeb33516d8d2e750a4','http://news.test/tenders/item/8.html','news.test',1,'2020-01-09','text/html','tenders','{}','[]',NULL,'2026-12-31T20:36:32+00:00','2026-12-31T20:36:32+00:00','2026-12-31T20:36:32+00:00','关于第8号事项的通知','关于第8号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word8x','');
INSERT INTO "pages" VALUES(36,'6926face1eaaba749bbb4714d111200e','http://news.test/tenders/item/9.html','news.test',1,'2020-01-10','text/html','tenders','{}','[]',NULL,'2026-12-31T20:36:32+00:00','2026-12-31T20:36:32+00:00','2026-12-31T20:36:32+00:00','关于第9号事项的通知','关于第9号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word9x','');
INSERT INTO "pages" VALUES(37,'63ddfcb5617bfc434abd681b3a3d8bac','http://news.test/tenders/item/10.html','news.test',1,'2020-01-11','text/html','tenders','{}','[]',NULL,'2026-12-31T20:36:32+00:00','2026-12-31T20:36:32+00:00','2026-12-31T20:36:32+00:00','关于第10号事项的通知','关于第10号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word10x','');
INSERT INTO "pages" VALUES(38,'85a90598eec3562a4fb8606bc7423aa8','http://news.test/tenders/item/11.html','news.test',1,'2020-01-12','text/html','tenders','{}','[]',NULL,'2026-12-31T20:36:32+00:00','2026-12-31T20:36:32+00:00','2026-12-31T20:36:32+00:00','关于第11号事项的通知','关于第11号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word11x','');
INSERT INTO "pages" VALUES(39,'5b1507ef2308674fca4b55850420353c','http://news.test/jobs/item/9.html','news.test',1,'2020-01-10','text/html','jobs','{}','[]',NULL,'2026-12-31T20:36:33+00:00','2026-12-31T20:36:33+00:00','2026-12-31T20:36:33+00:00','关于第9号事项的通知','关于第9号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word9x','');
INSERT INTO "pages" VALUES(40,'82c5c9e584500d6a79c87825de4736a4','http://news.test/jobs/item/10.html','news.test',1,'2020-01-11','text/html','jobs','{}','[]',NULL,'2026-12-31T20:36:33+00:00','2026-12-31T20:36:33+00:00','2026-12-31T20:36:33+00:00','关于第10号事项的通知','关于第10号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word10x','');
INSERT INTO "pages" VALUES(41,'0041e63ee13a473bf937dfbbc328f8a1','http://news.test/jobs/item/11.html','news.test',1,'2020-01-12','text/html','jobs','{}','[]',NULL,'2026-12-31T20:36:33+00:00','2026-12-31T20:36:33+00:00','2026-12-31T20:36:33+00:00','关于第11号事项的通知','关于第11号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word11x','');
INSERT INTO "pages" VALUES(42,'b547df9945e1d6fee28cdbae7e56c609','http://news.test/jobs/item/12.html','news.test',1,'2020-01-13','text/html','jobs','{}','[]',NULL,'2026-12-31T20:36:33+00:00','2026-12-31T20:36:33+00:00','2026-12-31T20:36:33+00:00','关于第12号事项的通知','关于第12号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word12x','');
INSERT INTO "pages" VALUES(43,'e8a1c2a4eea9537742bfb9e1ca7f63bc','http://news.test/jobs/item/13.html','news.test',1,'2020-01-14','text/html','jobs','{}','[]',NULL,'2026-12-31T20:36:33+00:00','2026-12-31T20:36:33+00:00','2026-12-31T20:36:33+00:00','关于第13号事项的通知','关于第13号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word13x','');
INSERT INTO "pages" VALUES(44,'8cb3f7cb067ae9800c62e708897c6129','http://news.test/tenders/item/12.html','news.test',1,'2020-01-13','text/html','tenders','{}','[]',NULL,'2026-12-31T20:36:37+00:00','2026-12-31T20:36:37+00:00','2026-12-31T20:36:37+00:00','关于第12号事项的通知','关于第12号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word12x','');
INSERT INTO "pages" VALUES(45,'e69e75c1902410eba33c6bce009b9770','http://news.test/tenders/item/13.html','news.test',1,'2020-01-14','text/html','tenders','{}','[]',NULL,'2026-12-31T20:36:37+00:00','2026-12-31T20:36:37+00:00','2026-12-31T20:36:37+00:00','关于第13号事项的通知','关于第13号事项的通知
各单位：现将有关事项通知如下，请遵照执行。word13x','');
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
INSERT INTO "robots_files" VALUES('ebd43b7614efa594d5d81bb31f803548',X'','2026-12-31T20:36:10+00:00');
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
INSERT INTO "runs" VALUES(1,'60db776788f89f0a','http://demo.test/ http://demo.test/gone',16,'2026-12-31T20:36:05+00:00',0,'2026-12-31T20:36:07+00:00','max_pages',0,5,1);
INSERT INTO "runs" VALUES(2,'03640fb6bbdeb5c5','http://down.test/',16,'2026-12-31T20:36:08+00:00',0,'2026-12-31T20:36:08+00:00','failed',1,0,1);
CREATE TABLE sitecrawler_store (
	identity VARCHAR(32) NOT NULL, 
	format INTEGER NOT NULL, 
	PRIMARY KEY (identity)
);
INSERT INTO "sitecrawler_store" VALUES('d4f81733b485e1dab502575360618fe6',4);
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
INSERT INTO "versions" VALUES('449ef50110db0088cfccfa9cb36173e7','2a06a76032d8ebfc5da6d3302a17805e','2f6027d6a2646227','',NULL,NULL,'2026-12-31T20:36:05+00:00','[]');
INSERT INTO "versions" VALUES('5621ab2478c00b24a356f797debb7a68','1d5c0f3101280f4f09d4cbc5eaf0c4a5','2f6027d6a2646227','',NULL,NULL,'2026-12-31T20:36:06+00:00','[]');
INSERT INTO "versions" VALUES('9b7bcd0a917c34a083a18d317f0195f0','7465e7f4a04f32aa80c5a37505b41d09','2f6027d6a2646227','',NULL,NULL,'2026-12-31T20:36:06+00:00','[]');
INSERT INTO "versions" VALUES('9761e44a4301f1a117b0a2d9c6c4c878','e801743ceb5d8b7505d0d82da05be6d5','2f6027d6a2646227','',NULL,NULL,'2026-12-31T20:36:06+00:00','[]');
INSERT INTO "versions" VALUES('42c30ed39eadb53ad73b18460a41d709','1ea202c94ef5562afd15805703978944','2f6027d6a2646227','',NULL,NULL,'2026-12-31T20:36:06+00:00','[]');
CREATE INDEX pages_by_site ON pages (site, fetched_at);
CREATE INDEX failures_by_referrer ON failures (referrer);
CREATE INDEX tasks_to_claim ON tasks (crawl, state, host, depth);
CREATE UNIQUE INDEX tasks_by_url ON tasks (crawl, "key");
CREATE UNIQUE INDEX list_rows_by_url ON list_rows ("key", list_id);
CREATE INDEX list_rows_due ON list_rows (list_id, due_at);
CREATE INDEX ix_announcements_key ON announcements ("key");
CREATE INDEX ix_announcements_state ON announcements (state);
CREATE INDEX ix_pictures_size ON pictures (size);
CREATE INDEX ix_images_picture_id ON images (picture_id);
CREATE INDEX ix_images_sha256 ON images (sha256);
CREATE INDEX ix_page_images_page_key ON page_images (page_key);
CREATE INDEX ix_page_images_image_key ON page_images (image_key);
CREATE INDEX ix_page_families_family ON page_families (family);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('pages',45);
INSERT INTO "sqlite_sequence" VALUES('unsorted_families',49);
INSERT INTO "sqlite_sequence" VALUES('outbox',49);
INSERT INTO "sqlite_sequence" VALUES('lists',6);
INSERT INTO "sqlite_sequence" VALUES('list_rows',56);
COMMIT;
PRAGMA user_version = 4;
