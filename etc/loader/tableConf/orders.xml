<?xml version="1.0" encoding="UTF-8"?>
<!-- Each day's new and changed orders, as Hive writes text. A later row replaces the one with its id. -->
<table>
  <TableName>ORDERS</TableName>
  <InputPath>/data/orders</InputPath>
  <Mode>append</Mode>
  <FieldSplit>\u0001</FieldSplit>
  <NullValue>\N</NullValue>
  <Fields>id,customer,total,placed</Fields>
  <IdField>id</IdField>
  <StatusConfig>/hdfs2es/status/orders</StatusConfig>
  <FailurePath>/hdfs2es/failures/orders</FailurePath>
</table>
