<?xml version="1.0" encoding="UTF-8"?>
<!-- A project that needs nothing but a JDK to run. bin/check-consumer builds it outside the checkout. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>com.example</groupId>
    <artifactId>frameworks</artifactId>
    <version>1</version>
    <relativePath>../frameworks</relativePath>
  </parent>
  <artifactId>wasm</artifactId>
  <dependencies>
    <dependency>
      <groupId>dev.cordon</groupId>
      <artifactId>sandbox-wasm</artifactId>
      <version>0.1.0-SNAPSHOT</version>
    </dependency>
  </dependencies>
  <build>
    <sourceDirectory>src/main/java</sourceDirectory>
  </build>
</project>
