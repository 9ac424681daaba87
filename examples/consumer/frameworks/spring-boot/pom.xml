<?xml version="1.0" encoding="UTF-8"?>
<!-- The first BOM to name a library wins, so any pin that leaked from Cordon's would show. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>com.example</groupId>
    <artifactId>frameworks</artifactId>
    <version>1</version>
  </parent>
  <artifactId>spring-boot</artifactId>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>dev.cordon</groupId>
        <artifactId>sandbox-bom</artifactId>
        <version>0.1.0-SNAPSHOT</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <dependency>
        <groupId>org.springframework.boot</groupId>
        <artifactId>spring-boot-dependencies</artifactId>
        <version>4.2.0</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>dev.cordon</groupId>
      <artifactId>sandbox-local-gvisor</artifactId>
    </dependency>
  </dependencies>
</project>
