<?xml version="1.0" encoding="UTF-8"?>
<!-- With this file, a path such as /data/orders starts at the working directory, where the example rows are.
     For HDFS, replace it with your cluster's, and copy hdfs-site.xml, mapred-site.xml and yarn-site.xml here.
     For other local files, write file:///... in the tables. -->
<configuration>
  <property>
    <name>fs.defaultFS</name>
    <value>example:///</value>
  </property>
  <property>
    <name>fs.example.url</name>
    <value>file://${env.PWD}</value>
  </property>
</configuration>
