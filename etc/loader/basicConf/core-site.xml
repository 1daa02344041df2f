<?xml version="1.0" encoding="UTF-8"?>
<!-- Replace this file with your cluster's, and copy its hdfs-site.xml, mapred-site.xml and yarn-site.xml here. -->
<configuration>
  <property>
    <name>fs.defaultFS</name>
    <value>hdfs://localhost:8020</value>
  </property>
</configuration>
