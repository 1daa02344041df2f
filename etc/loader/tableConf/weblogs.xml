<?xml version="1.0" encoding="UTF-8"?>
<!-- Tab-separated logs, into an index a month: weblogs_201901, weblogs_201902 and so on. -->
<table>
  <TableName>WEBLOGS</TableName>
  <InputPath>/data/weblogs</InputPath>
  <Mode>periodic</Mode>
  <Period>month</Period>
  <FieldSplit>\t</FieldSplit>
  <Fields>ts,client,status,path</Fields>
  <StatusConfig>/hdfs2es/status/weblogs</StatusConfig>
  <FailurePath>/hdfs2es/failures/weblogs</FailurePath>
</table>
