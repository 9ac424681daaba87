<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.cordon</groupId>
    <artifactId>cordon-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>sandbox-adk</artifactId>
  <name>Cordon for Google ADK</name>
  <description>A code executor for Google's Agent Development Kit, with one sandbox a session.</description>

  <properties>
    <module.name>dev.cordon.sandbox.adk</module.name>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.cordon</groupId>
      <artifactId>sandbox-tools</artifactId>
    </dependency>
    <dependency>
      <groupId>com.google.adk</groupId>
      <artifactId>google-adk</artifactId>
      <version>1.8.0</version>
    </dependency>
    <dependency>
      <groupId>dev.cordon</groupId>
      <artifactId>sandbox-local-gvisor</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.cordon</groupId>
      <artifactId>sandbox-conformance</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.cordon</groupId>
      <artifactId>sandbox-testkit</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
