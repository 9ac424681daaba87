<?xml version="1.0"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN"
    "https://checkstyle.org/dtds/configuration_1_3.dtd">
<!-- Layout belongs to Spotless. These rules cover what a formatter cannot. -->
<module name="Checker">
  <property name="fileExtensions" value="java"/>
  <module name="FileLength">
    <property name="max" value="600"/>
  </module>
  <module name="JavadocPackage"/>
  <module name="SuppressionSingleFilter">
    <property name="checks" value="JavadocPackage|MissingJavadocType"/>
    <property name="files" value="src[\\/]test[\\/]"/>
  </module>
  <!-- These backends show that the public spi is enough. Where it is not, mend the spi. -->
  <module name="RegexpSingleline">
    <property name="id" value="PublicSpiOnly"/>
    <property name="format" value="dev\.cordon\.sandbox\.(core\.)?internal\."/>
    <property name="message" value="This backend may use no internals of sandbox-api or sandbox-core."/>
  </module>
  <module name="SuppressionSingleFilter">
    <property name="id" value="PublicSpiOnly"/>
    <property name="files" value="^(?!.*(sandbox-microvm|sandbox-client|examples.backend).src.main.)"/>
  </module>
  <module name="TreeWalker">
    <module name="AvoidStarImport"/>
    <module name="UnusedImports"/>
    <module name="NeedBraces"/>
    <module name="OneTopLevelClass"/>
    <module name="EqualsHashCode"/>
    <module name="FallThrough"/>
    <module name="StringLiteralEquality"/>
    <module name="EmptyCatchBlock"/>
    <module name="ModifierOrder"/>
    <module name="MissingJavadocType"/>
    <module name="MethodName"/>
    <module name="ConstantName"/>
    <module name="TypeName">
      <property name="format" value="^(?!.*(Manager|Helper|Utils?|Impl)$)[A-Z][A-Za-z0-9]*$"/>
    </module>
  </module>
</module>
