<?xml version="1.0" encoding="utf-8"?>
<!-- A task in the XML format (docs/reference/configs.md). With `sitecrawler demo` running:
       scrapy crawl listcfg -a config=blog.xml -->
<Task>
    <TaskName>苍鹭湾的博客</TaskName>
    <TaskHost>http://127.0.0.1:8765/</TaskHost>
    <CollectModel>LIST</CollectModel>
    <DefaultEncode>utf-8</DefaultEncode>
    <RequestMethod>POST</RequestMethod>
    <ListPage>
        <!-- In these two, a space matches nothing: write \s. -->
        <TotalPageRegex><![CDATA[共 \s* (?<totalRecord>\d+) \s* 条]]></TotalPageRegex>
        <ContentResultRegex><![CDATA[<ul\sclass="posts"> .*? </ul>]]></ContentResultRegex>
        <TotalPageMark>Page</TotalPageMark>
        <ListPageUrlRegex><![CDATA[<a href="(?<url>.*?)">(?<text>.*?)</a>]]></ListPageUrlRegex>
    </ListPage>
    <PageContent>
        <IsSaveAsFile>false</IsSaveAsFile>
        <IsSaveDataBase>true</IsSaveDataBase>
        <!-- Left empty, the title is found automatically. -->
        <PageTitleRegex></PageTitleRegex>
        <PageContentRegex><![CDATA[<div class="post">(.*?)</div>]]></PageContentRegex>
        <PageInfoRegex><![CDATA[作者：(?<author>\w+)]]></PageInfoRegex>
    </PageContent>
    <Item>
        <Title>随笔</Title>
        <PageList>blog/archive?{limit}&amp;{currentPage}</PageList>
        <Parameters limit="5" currentPage="1" />
    </Item>
</Task>
