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
  <artifactId>sandbox-tools</artifactId>
  <name>Cordon tools</name>
  <description>Code-interpreter tools for any agent framework, with one sandbox a conversation.</description>
  <properties>
    <module.name>dev.cordon.sandbox.tools</module.name>
  </properties>
  <dependencies>
    <!-- For the signatures of host functions. Every provider brings it anyway. -->
    <dependency>
      <groupId>dev.cordon</groupId>
      <artifactId>sandbox-core</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.cordon</groupId>
      <artifactId>sandbox-api</artifactId>
    </dependency>
    <dependency>
      <groupId>io.github.java-diff-utils</groupId>
      <artifactId>java-diff-utils</artifactId>
      <version>4.16</version>
    </dependency>
    <dependency>
      <groupId>dev.cordon</groupId>
      <artifactId>sandbox-testkit</artifactId>
      <scope>test</scope>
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
  </dependencies>
</project>
