<?xml version="1.0" encoding="UTF-8"?>
<!-- A daily CSV export with a header. The latest replaces everything. -->
<table>
  <TableName>CUSTOMERS</TableName>
  <InputPath>/data/customers</InputPath>
  <Mode>full</Mode>
  <FieldSplit>,</FieldSplit>
  <Quote>"</Quote>
  <Header>true</Header>
  <Fields>id,name,city</Fields>
  <StatusConfig>/hdfs2es/status/customers</StatusConfig>
  <FailurePath>/hdfs2es/failures/customers</FailurePath>
</table>
